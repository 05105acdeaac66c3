/* A perf.data or a set of raw streams, in one form: packets, and what it takes to follow them. */
#ifndef FTR_UTILS_IMPORT_PT_CAPTURE_H
#define FTR_UTILS_IMPORT_PT_CAPTURE_H

#include "utils/import/processor_trace.h"
#include "utils/import/pt/code.h"
#include "utils/import/tasks.h"

/* Packets with none missing between them. */
struct stretch {
    uint64_t offset; /* in its stream */
    struct cursor packets;
    bool follows_loss;
};

/* A thread's time on a CPU. It began somewhere between these two times. */
struct time_slice {
    uint64_t earliest_ns;
    uint64_t latest_ns;
    uint32_t pid;
    uint32_t tid;
};

/* Of one CPU, or of one thread. */
struct pt_stream {
    char *name;
    uint32_t cpu;
    uint32_t tid;
    ARRAY(struct stretch) stretches;
    ARRAY(struct time_slice) slices;
    uint64_t left_ns; /* when the last slice ended, or 0 */
    uint64_t tsc_top; /* the bits that a packet has no room for */
    bytes_t joined;   /* holds the stretches of a perf.data */
};

/* As struct perf_event_mmap_page defines it. */
struct tsc_conversion {
    uint64_t shift;
    uint64_t multiplier; /* 0 if unknown */
    uint64_t zero_ns;
};

struct capture {
    const struct pt_request *request;
    struct import_job *import;
    ARRAY(struct foreign_file) files;
    ARRAY(struct pt_stream) streams;
    struct processor_facts processor;
    struct tsc_conversion conversion;
    struct run_start start; /* its texts are in `texts` */
    texts_t texts;
    bool is_raw;
    bool is_snapshot; /* a stretch may repeat the end of the one before */
    bool is_damaged;

    struct pt_code code;
    struct spaces spaces;
    struct space kernel;
    struct tasks tasks;
    struct map spaces_by_cr3;
    uint64_t space_count;
    uint64_t kernel_text; /* where perf found the kernel, or 0 */
    const char *kernel_build_id;
    int vdso_copy; /* its descriptor, if above 0 */

    /* What decoding has met. */
    uint64_t instructions;
    uint64_t gaps;
    bool lacks_kernel;
    bool lacks_image;
    bool lacks_time;
};

bool capture_open(struct capture *capture, struct error *error);
void capture_close(struct capture *capture);
/* Keeps the text until then. */
const char *capture_keep(struct capture *capture, char *text);
/* For raw streams, where a CR3 is all that tells processes apart. */
struct space *capture_space_of(struct capture *capture, uint64_t cr3);
uint64_t capture_time_ns(const struct capture *capture, uint64_t tsc);

/* For capture_open. */
bool is_perf_data(struct cursor bytes);
bool perf_data_read(struct capture *capture, const struct foreign_file *file, const char *path,
                    struct error *error);

#endif
