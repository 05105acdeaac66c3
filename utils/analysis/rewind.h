/* Reading a trace a second time. */
#ifndef FTR_UTILS_ANALYSIS_REWIND_H
#define FTR_UTILS_ANALYSIS_REWIND_H

#include "utils/trace/trace.h"

/* Makes compensation take from each call what it took the first time. */
static inline struct trace *rewind_trace(struct trace *trace)
{
    if (trace->owed_ps)
        memset(trace->owed_ps, 0, trace->functions.count * sizeof *trace->owed_ps);
    return trace;
}

#endif
