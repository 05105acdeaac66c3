/*
 * Judges a change from the variation between runs; doc/answers.md gives the method. A run is one
 * sample, however many calls it has. A verdict is about the programs as they run untraced.
 */
#ifndef FTR_UTILS_ANALYSIS_DIFF_VERDICT_H
#define FTR_UTILS_ANALYSIS_DIFF_VERDICT_H

#include "utils/analysis/diff/drift.h"
#include "utils/analysis/diff/overhead.h"

enum { FEWEST_RUNS = 3 };

/* For calls, slower means more. */
enum verdict { VERDICT_UNKNOWN, VERDICT_SAME, VERDICT_SLOWER, VERDICT_FASTER };

enum measure { SELF_TIME, TOTAL_TIME, CPU_TIME, CALLS };

/* Per run. Without enough runs, the interval is just the estimate. */
struct change {
    double old;
    double estimate;
    double low;
    double high;
    enum verdict verdict;
    bool has_interval;
    bool depends_on_hooks; /* the hooks' cost is why the verdict is unknown */
    /* Two parts of the interval: half the width of the runs' noise, and the hooks' doing. */
    double noise;
    struct error_bounds tracer_error;
    struct error_bounds old_error;
};

/* In rising order of what decides a gate. */
enum outcome { OUTCOME_NONE, OUTCOME_PASSED, OUTCOME_UNKNOWN, OUTCOME_FAILED };

/* What a diff leads with: the program's time, or the question that decided its gate. */
struct headline {
    const struct function_pair *pair; /* null for the program */
    enum measure measure;
    struct change change;
    enum outcome gate;
    double limit_percent;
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
    struct change program_cpu; /* unknown unless has_cpu_time */
    struct change program_calls;
    struct headline headline;
    struct overhead cpu_overhead;
    bool has_cpu_time;
    bool has_enough_runs;
    bool is_mixed; /* a run's filters were replaced, so every verdict is unknown */
    bool in_turn;
    /* Times are scaled by these, where the difference between the sides could be drift. */
    double *drift;
    double drift_percent; /* new over old */
};

void judgement_init(struct judgement *judgement, const struct run_set *sides);
void judgement_deinit(struct judgement *judgement);

/* For one of `picked` functions that the user named: its TOTAL_TIME, or the CPU_TIME in that. */
struct change judge_total_time(const struct judgement *judgement, const struct function_pair *pair,
                               enum measure measure, struct call_turnover turnover, size_t picked);
struct change judge_calls(const struct judgement *judgement, const struct function_pair *pair,
                          size_t picked);

static inline bool is_flagged(enum verdict verdict)
{
    return verdict == VERDICT_SLOWER || verdict == VERDICT_FASTER;
}

static inline bool has_changed(const struct function_verdict *verdict)
{
    return is_flagged(verdict->self.verdict) || is_flagged(verdict->calls.verdict) ||
           verdict->self.depends_on_hooks;
}

/* The numbers of all the pairs: those that have changed first, by importance. The caller frees it.
 */
uint32_t *rank_pairs(const struct judgement *judgement);
/* Negative if `a` matters more: it changed beyond noise, or else by more time. */
int compare_importance(const struct function_verdict *a, const struct function_verdict *b);
/* Infinite for something new. */
double change_percent(const struct change *change, double amount);
/* The ends of the interval, which allow for the error of the old value too. */
double low_percent(const struct change *change);
double high_percent(const struct change *change);

#endif
