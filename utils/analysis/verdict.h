/*
 * Judges a change from the variation between runs; doc/answers.md gives the method. A run is one
 * sample, however many calls it has.
 */
#ifndef FTR_UTILS_ANALYSIS_VERDICT_H
#define FTR_UTILS_ANALYSIS_VERDICT_H

#include "utils/analysis/drift.h"

enum { FEWEST_RUNS = 3 };

/* For calls, slower means more. */
enum verdict { VERDICT_UNKNOWN, VERDICT_SAME, VERDICT_SLOWER, VERDICT_FASTER };

/* Per run. Without enough runs, the interval is just the estimate. */
struct change {
    double old;
    double estimate;
    double low;
    double high;
    enum verdict verdict;
};

struct function_verdict {
    struct change self;
    struct change calls;
};

struct judgement {
    const struct run_set *sides;
    function_pairs_t pairs;
    struct function_verdict *functions; /* one for each pair */
    struct change program;
    struct change program_calls;
    bool has_enough_runs;
    bool in_turn;
    /* Times are scaled by these, where the difference between the sides could be drift. */
    double *drift;
    double drift_percent; /* new over old */
};

void judgement_init(struct judgement *judgement, const struct run_set *sides);
void judgement_deinit(struct judgement *judgement);

/* For one of `picked` functions that the user named. */
struct change judge_total_time(const struct judgement *judgement, const struct function_pair *pair,
                               size_t picked);
struct change judge_calls(const struct judgement *judgement, const struct function_pair *pair,
                          size_t picked);

static inline bool is_flagged(enum verdict verdict)
{
    return verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
}

static inline bool has_changed(const struct function_verdict *verdict)
{
    return is_flagged(verdict->self.verdict) || is_flagged(verdict->calls.verdict);
}

/* The numbers of all the pairs: those that have changed first, by importance. The caller frees it.
 */
uint32_t *rank_pairs(const struct judgement *judgement);
/* Negative if `a` matters more: it changed beyond noise, or else by more time. */
int compare_importance(const struct function_verdict *a, const struct function_verdict *b);
/* Infinite for something new. */
double change_percent(const struct change *change, double amount);

#endif
