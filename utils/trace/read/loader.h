/* A trace's insides: the pass that checks its blocks, loads its entries and marks its flaws. */
#ifndef FTR_UTILS_TRACE_READ_LOADER_H
#define FTR_UTILS_TRACE_READ_LOADER_H

#include "utils/trace/read/trace.h"

enum flaw { FLAW_DAMAGED = 1, FLAW_FOLLOWS_DAMAGE = 2, FLAW_PRECEDES_DAMAGE = 4 };

static inline uintptr_t flaws_at(struct trace *trace, uint64_t offset)
{
    return (uintptr_t)map_get(&trace->flaws, offset);
}

static inline bool is_out_of_range(const struct run *run, uint64_t begin_ns, uint64_t end_ns)
{
    return end_ns < run->window.from_ns || begin_ns > run->window.to_ns ||
           run->window.from_ns > run->window.to_ns;
}

static inline bool has_calls(const struct block *block)
{
    return block->header.type == BLOCK_CALLS || block->header.type == BLOCK_CONTINUATION;
}

/* Makes it the thread's last block so far. */
void thread_add_block(struct trace *trace, struct trace_thread *thread, const struct block *block);

/* For a trace that has only its path, file and lens. It is to be closed even if this fails. */
bool trace_load(struct trace *trace, struct error *error);

#endif
