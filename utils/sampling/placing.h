/*
 * Shares a timed call's self time out among the functions that samples have found inside it, as
 * inherited calls. So the timed calls keep their totals, and all self times still add up.
 *
 * All samples of a timed function have the same weight, since more for those at the end of a step
 * would favour what the function does last. A sample first takes the time just before it. What it
 * has left is a *credit*, for the function's later time that has no sample. Where the steps are
 * shorter than the period, that spreads the sample over several calls. The
 * frames between a timed call and its timed caller come from its site, and from the samples
 * next to it that lead there.
 *
 * A sample outside all timed calls becomes outermost calls of one period, if the process was being
 * traced then.
 *
 * Compensation takes the cost of counting (weights.h) from each of a function's steps alike, so
 * that no one call stands out.
 */
#ifndef FTR_UTILS_SAMPLING_PLACING_H
#define FTR_UTILS_SAMPLING_PLACING_H

#include "utils/sampling/samples.h"
#include "utils/trace/write/writer.h"

enum estimate {
    ESTIMATED_SELF = 1,  /* samples have shared out its self time */
    ESTIMATED_TOTAL = 2, /* they have given it time */
    EXCEEDS_CALLS = 4,   /* some of which is of calls that were not counted */
};

struct placed_run {
    uint8_t *estimates;   /* of each function, for the caller to free */
    uint64_t counting_ns; /* that compensation has taken */
};

/* Writes the run's calls. */
struct placed_run place_samples(const struct run_samples *samples, uint64_t period_ns,
                                bool compensates, struct trace_writer *writer);

#endif
