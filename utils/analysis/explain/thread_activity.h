/* What a thread was mainly doing at some times, by its traced calls. */
#ifndef FTR_UTILS_ANALYSIS_EXPLAIN_THREAD_ACTIVITY_H
#define FTR_UTILS_ANALYSIS_EXPLAIN_THREAD_ACTIVITY_H

#include "utils/base/periods.h"
#include "utils/trace/read/trace.h"

enum activity_state { STATE_UNKNOWN, STATE_RUNNING, STATE_ASLEEP, STATE_PREEMPTED, STATE_STALLED };

struct thread_activity {
    ARRAY(uint32_t) path; /* functions of the trace, outermost first */
    enum activity_state state;
    uint64_t time_ns; /* in that path and state; 0 if its calls do not tell */
};

/* It ignores the trace's filter, which is about the explained call. The caller frees the path. */
struct thread_activity find_activity(const struct trace *trace, uint32_t thread,
                                     const periods_t *periods);

#endif
