/* Follows one stream instruction by instruction, with libipt, and knows whose they are. */
#ifndef FTR_UTILS_IMPORT_PT_FLOW_H
#define FTR_UTILS_IMPORT_PT_FLOW_H

#include <intel-pt.h>

#include "utils/import/pt/capture.h"

enum step_type {
    STEP_INSTRUCTION,
    STEP_INTERRUPT, /* before the instruction at the place */
    STEP_PAUSE, /* tracing is off from here; the place, if it has a function, is where it went */
    STEP_GAP,
    STEP_RATIO,
};

enum gap_cause { GAP_OVERFLOW, GAP_BUFFER, GAP_NO_CODE, GAP_UNDECODABLE };

/* In a raw stream, only the space is known. */
struct owner {
    uint32_t pid;
    uint32_t tid;
    struct space *space;
};

struct pt_flow {
    /* The last step. Its time is from before it, and never goes back. */
    enum step_type type;
    uint64_t time_ns;
    struct owner owner;
    struct place place;
    struct pt_insn instruction;
    enum gap_cause gap_cause;
    struct error gap; /* "CPU 3, offset 0x1f0: why" */
    uint64_t cr3;     /* these two are 0 until they are known */
    uint32_t ratio;

    struct capture *capture;
    const struct pt_stream *stream;
    size_t stretches_begun;
    size_t slice;
    struct pt_insn_decoder *decoder; /* null between stretches */
    int status;
    bool is_in_sync;
    uint64_t sync_offset; /* of the last try, plus 1 */
    uint64_t tsc;
    bool has_time;
    bool has_branched;
    bool is_pausing;
    bool needs_refresh;
    uint64_t repeated_until_ns;
    const struct space_mapping *mapping;      /* the last one used, or null */
    const struct space_mapping *read_mapping; /* whose bytes `code` has */
    struct cursor code;
    uint64_t unread_address;
    uint64_t instructions;
    uint64_t checked_offset;
};

/* A flow must stay where it is. */
void flow_init(struct pt_flow *flow, struct capture *capture, const struct pt_stream *stream);
void flow_deinit(struct pt_flow *flow);
/* False at the end. */
bool flow_next(struct pt_flow *flow);

struct pt_config decoder_config(const struct capture *capture, const struct stretch *stretch);

#endif
