/*
 * What the samples in a timed function's self time stand for.
 *
 * The cost of counting is the share of them that were in the counting code. The generated code also
 * gets the samples of slow instructions just before it, so its cost is capped by the number of
 * calls.
 */
#ifndef FTR_UTILS_SAMPLING_WEIGHTS_H
#define FTR_UTILS_SAMPLING_WEIGHTS_H

#include "utils/sampling/samples.h"

struct function_weights {
    uint64_t samples;
    uint64_t program_samples;
    uint64_t generated_samples;
    uint64_t counting_samples; /* in a hook that only counts */
    uint64_t spent_ns;         /* that they have shared out */
    /* From those. */
    uint64_t weight_ns; /* of each sample in the program */
    double counting_share;
};

/* These two take an array with an item for each function. The second returns the whole cost. */
void weights_set(struct function_weights *all, const struct run_samples *samples,
                 uint64_t period_ns);
uint64_t weights_set_counting_shares(struct function_weights *all,
                                     const struct run_samples *samples);

#endif
