/*
 * For the hot loops, in place of a reader: visits a trace's blocks on several threads at once. A
 * block starts with its open calls, so even one thread's calls are shared out. A worker's state is
 * its own, and the caller combines them afterwards. What depends on the order of the blocks is a
 * visit's result, which is collected in that order. With adjusted times, the decoder may be one
 * that `gives_parts`.
 */
#ifndef FTR_UTILS_TRACE_READ_WALK_H
#define FTR_UTILS_TRACE_READ_WALK_H

#include "utils/base/work_queue.h"
#include "utils/trace/read/decoder.h"

struct walk {
    /* With adjusted times, it must run the decoder to the end of the block. */
    void *(*visit)(void *worker, struct call_decoder *decoder);
    void *workers[MAX_WORKERS];
    size_t worker_count; /* each gets its blocks in the order of the file */
    uint32_t run;
    unsigned options;    /* event_options */
    const bool *threads; /* as for a pass */
    /* Takes each result that is not null, on the caller's thread. */
    void (*collect)(void *context, void *result);
    void *context;
    /* May be null. Fewer results wait to be collected while they are large. */
    size_t (*bytes_of)(const void *result);
};

/* How many workers the machine and the trace's size can keep busy. */
size_t trace_worker_count(const struct trace *trace);
/* The same, or one if the trace's timing needs its blocks in order. */
size_t walk_worker_count(const struct trace *trace);
void walk_blocks(const struct trace *trace, const struct walk *walk);

#endif
