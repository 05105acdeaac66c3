/* Opens all that a request needs, and merges perf's and ftrace's events in the order of time. */
#ifndef FTR_CMD_RECORD_KERNEL_SOURCE_H
#define FTR_CMD_RECORD_KERNEL_SOURCE_H

#include "cmd/record/kernel/function_graph.h"
#include "cmd/record/kernel/perf_records.h"
#include "cmd/record/kernel/ring_copier.h"
#include "cmd/record/kernel/running.h"
#include "utils/base/heap.h"

/* All zero is a source of nothing. It must not move once it is open. */
struct kernel_source {
    struct perf_rings rings;
    struct ring_copier copier;
    struct tracing_folder folder;
    tracepoints_t tracepoints;
    struct perf_decoder decoder;
    struct function_graph graph;
    struct running_threads running;
    heap_t waiting;
    size_t stack_copy_size; /* in each timer sample */
    uint64_t last_ns;
    int64_t clock_offset_ns; /* the kernel's times are those of the first time namespace */
    /* What this user could have only in part. */
    bool lacks_kernel_faults;
    bool lacks_kernel_samples;
    bool lacks_function_names;
};

/* Close it even if this fails. It covers the request's process, or else the programs that this
 * thread starts from now on. */
bool kernel_source_open(struct kernel_source *source, const struct kernel_request *request,
                        struct error *error);
/* False if ftrace could not be put back as it was. */
bool kernel_source_close(struct kernel_source *source);

/* Gives `take` each event up to `until_ns`, once. */
void kernel_source_read(struct kernel_source *source, uint64_t until_ns,
                        void (*take)(void *context, const struct kernel_event *event),
                        void *context);

#endif
