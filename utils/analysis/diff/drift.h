/*
 * How fast the machine was in each run. Most functions do not change between two builds, so what
 * they have in common from run to run is the machine.
 */
#ifndef FTR_UTILS_ANALYSIS_DIFF_DRIFT_H
#define FTR_UTILS_ANALYSIS_DIFF_DRIFT_H

#include "utils/analysis/diff/match.h"
#include "utils/analysis/diff/runs.h"

/*
 * Gives the logarithm of each run's slowness, the old runs first, for the caller to free. Null if
 * too few functions take enough time to tell.
 */
double *estimate_drift(const struct run_set *sides, const function_pairs_t *pairs);
/* Whether neither side was recorded wholly before the other. */
bool were_run_in_turn(const struct run_set *sides);

#endif
