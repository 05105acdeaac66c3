/* Reading a trace a second time. */
#ifndef FTR_UTILS_TRACE_READ_REWIND_H
#define FTR_UTILS_TRACE_READ_REWIND_H

#include "utils/trace/read/trace.h"

/* Makes compensation take from each call what it took the first time. */
static inline struct trace *rewind_trace(struct trace *trace)
{
    if (trace->debts)
        memset(trace->debts, 0, trace->functions.count * sizeof *trace->debts);
    return trace;
}

#endif
