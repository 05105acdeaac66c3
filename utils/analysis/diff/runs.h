/*
 * One side of a diff: a trace, folded run by run. A run's times are as measured, since the
 * machine's drift stretches the hooks too. What compensation takes from them is kept beside them.
 */
#ifndef FTR_UTILS_ANALYSIS_DIFF_RUNS_H
#define FTR_UTILS_ANALYSIS_DIFF_RUNS_H

#include "utils/analysis/profile/profile.h"
#include "utils/filter/rules.h"

/* The parts of a time that a slower machine does and does not stretch. Pre-emption is noise. */
struct split_time {
    double working_ns;
    double asleep_ns;
};

struct run_function {
    struct split_time self;
    struct split_time total;
    double calls;
    double hooks_ns; /* the calibrated cost of those in its self time */
    double self_taken_ns;
    double total_taken_ns;
};

struct run_values {
    uint64_t date_ns;
    struct run_end end;
    struct split_time program;
    double cpu_ns; /* inside its calls, on all threads together */
    double calls;
    size_t threads;
    double program_taken_ns;
    double cpu_taken_ns;
    double outer_hooks_ns;          /* the calibrated cost of those outside all calls */
    struct run_function *functions; /* by index in the catalog */
};

/* What a run's time is. */
enum program_span {
    SPAN_OF_EVENTS, /* from its first event to its last */
    SPAN_OF_CALLS,  /* inside its calls, on all threads together */
};

/* Under -F the time between the calls is that of the code which was left out. */
static inline enum program_span span_under(const struct filters *filters)
{
    return filters_effects(filters) & EFFECT_FILTER ? SPAN_OF_CALLS : SPAN_OF_EVENTS;
}

struct run_set {
    struct catalog catalog;
    uint32_t *indexes;
    struct profile sum; /* with the trace's timing, so compensated as a rule */
    enum program_span span;
    bool has_threads; /* some run has several */
    /* By `ftr control`, in some run. */
    bool is_switched;
    bool is_mixed; /* see run_mixing_change */
    ARRAY(struct run_values) runs;
};

void run_set_init(struct run_set *set, const struct trace *trace, enum stats_detail detail,
                  enum program_span span);
void run_set_deinit(struct run_set *set);

#endif
