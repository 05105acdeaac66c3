/*
 * What the hooks add to a time on each side of a diff, and how far that estimate may be off.
 * Their cost is calibrated on an empty function, so in real code it is wrong by an unknown amount.
 * At one place in the code that amount is the same on both sides. So the error of a change comes
 * from the hooks that were added or removed, and the error of the old time from all of them.
 */
#ifndef FTR_UTILS_ANALYSIS_DIFF_OVERHEAD_H
#define FTR_UTILS_ANALYSIS_DIFF_OVERHEAD_H

#include "utils/analysis/diff/match.h"
#include "utils/analysis/diff/runs.h"

/* How much lower and higher the untraced value may be than the compensated one. */
struct error_bounds {
    double below;
    double above;
};

/* In ns per run. All zero where times are not compensated. */
struct overhead {
    double taken[SIDES];
    struct error_bounds change;
    struct error_bounds old;
    /* The calibrated cost of the hooks that only one side has. */
    double added;
    double removed;
};

/* The shares of the calls below a function that only one side makes, among those of both. */
struct call_turnover {
    double added;
    double removed;
};

/* Gives all runs the median of their calibrations, whose scatter would be noise in a change. */
void pool_hook_costs(struct trace *traces);

struct overhead self_overhead(const struct run_set *sides, const struct function_pair *pair);
struct overhead total_overhead(const struct run_set *sides, const struct function_pair *pair,
                               struct call_turnover turnover);
/* That of the time on the CPU is the sum of the functions' own. */
void overhead_add(struct overhead *sum, const struct overhead *part);
/* A thread that sleeps may be waiting for the hooks of another. Widens the errors by that. */
void allow_for_waiting(struct overhead *overhead, const struct run_set *sides,
                       const struct function_pair *pair, const struct overhead *cpu);
/* From that of the time on the CPU. */
struct overhead elapsed_overhead(const struct run_set *sides, const struct overhead *cpu);

#endif
