/*
 * Visits a trace's blocks of calls on several threads at once. A block with its continuations
 * stands alone, so even one thread's calls are shared out. A worker's state is its own; the caller
 * combines them afterwards. With several workers and a lens, the decoder `gives_parts`.
 */
#ifndef FTR_UTILS_TRACE_READ_WALK_H
#define FTR_UTILS_TRACE_READ_WALK_H

#include "utils/trace/read/decoder.h"

enum { MAX_WORKERS = 64 };
#define EVERY_RUN UINT32_MAX

struct walk {
    /* The decoder is loaded with the block, and must be run to its end. */
    void (*visit)(void *worker, struct call_decoder *decoder, const struct calls_block *calls);
    void *workers[MAX_WORKERS];
    size_t worker_count; /* with one, the blocks come in the order of the file */
    uint32_t run;
};

/* How many workers the machine and the trace's size can keep busy. */
size_t walk_worker_count(const struct trace *trace);
/* Adds the blocks that turn out to be malformed to the trace's damage. */
void walk_blocks(struct trace *trace, const struct walk *walk);

#endif
