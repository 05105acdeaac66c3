/* A trace's insides: the pass that checks its blocks, loads its entries and marks its flaws. */
#ifndef FTR_UTILS_TRACE_LOADER_H
#define FTR_UTILS_TRACE_LOADER_H

#include "utils/trace/trace.h"

enum flaw { FLAW_DAMAGED = 1, FLAW_FOLLOWS_DAMAGE = 2, FLAW_PRECEDES_DAMAGE = 4 };

static inline uintptr_t flaws_at(struct trace *trace, uint64_t offset)
{
    return (uintptr_t)map_get(&trace->flaws, offset);
}

static inline bool is_out_of_range(const struct trace *trace, const struct block *block)
{
    struct window window = trace->runs.items[block->run].window;

    return block->header.type == BLOCK_CALLS &&
           (block->header.end_ns < window.from_ns || block->header.begin_ns > window.to_ns ||
            window.from_ns > window.to_ns);
}

/* For a trace that has only its path, file and lens. It is to be closed even if this fails. */
bool trace_load(struct trace *trace, struct error *error);

#endif
