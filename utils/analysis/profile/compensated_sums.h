/*
 * The hot loop of the default report, which needs only compensated sums. It does what
 * fold_plain_calls does in half the instructions: a step goes straight to its function's self time,
 * and what compensation takes for it is looked up.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_COMPENSATED_SUMS_H
#define FTR_UTILS_ANALYSIS_PROFILE_COMPENSATED_SUMS_H

#include "utils/analysis/profile/plain_fold.h"

struct compensated_sums;

/* For one worker, whose decoders all have this `debts`. */
struct compensated_sums *compensated_sums_create(const struct plain_fold *fold,
                                                 const struct trace *trace, uint64_t *debts);
/* Adds its sums to the fold's rows. */
void compensated_sums_finish(struct compensated_sums *sums);

/* Returns how many calls have ended. */
uint64_t compensated_sums_take(struct compensated_sums *sums, struct fast_decoder *fast);

#endif
