/* A trace's calls, read only as far as its kernel events have come. */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_CALLS_IN_STEP_H
#define FTR_UTILS_ANALYSIS_SYSTEM_CALLS_IN_STEP_H

#include "utils/trace/read/reader.h"

struct calls_in_step {
    struct reader reader;
    struct call_event next;
    bool is_waiting; /* `next` has been read, and not given */
    bool has_ended;
};

void calls_in_step_init(struct calls_in_step *calls, const struct trace *trace);
void calls_in_step_deinit(struct calls_in_step *calls);
/* The next event, until the next call here; null if it comes after this time of this run. */
const struct call_event *calls_in_step_next(struct calls_in_step *calls, uint32_t run,
                                            uint64_t until_ns);

#endif
