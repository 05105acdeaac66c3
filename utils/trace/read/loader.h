/* A trace's insides: the scan that checks its blocks, loads its entries and marks its flaws. */
#ifndef FTR_UTILS_TRACE_READ_LOADER_H
#define FTR_UTILS_TRACE_READ_LOADER_H

#include "utils/trace/read/trace.h"

enum flaw { FLAW_DAMAGED = 1, FLAW_FOLLOWS_DAMAGE = 2, FLAW_PRECEDES_DAMAGE = 4 };

static inline uintptr_t flaws_at(const struct trace *trace, uint64_t offset)
{
    return (uintptr_t)map_get(&trace->flaws, offset);
}

/* For a trace that has only its path, file and timing. It is to be closed even if this fails. */
bool trace_load(struct trace *trace, struct error *error);

#endif
