/*
 * Follows calls from one excerpt's profile to the next. Each profile has the time that lies in its
 * excerpt, and a call is counted, with its whole duration, in the one where it ends.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_SPANNING_CALLS_H
#define FTR_UTILS_ANALYSIS_PROFILE_SPANNING_CALLS_H

#include "utils/analysis/profile/profile.h"

/* All zero is an empty one. */
struct spanning_calls {
    call_parts_t open; /* with their times so far, by thread and depth */
};

/* As profile_add, for an empty profile. With `is_last`, the calls that are open end here. */
void profile_add_excerpt(struct profile *profile, const struct trace *trace,
                         const struct catalog *catalog, const uint32_t *indexes,
                         struct spanning_calls *calls, bool is_last);
/* Also for after an excerpt that was skipped. */
void spanning_calls_clear(struct spanning_calls *calls);

#endif
