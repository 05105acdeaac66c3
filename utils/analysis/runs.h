/* One side of a diff: a trace, folded run by run. */
#ifndef FTR_UTILS_ANALYSIS_RUNS_H
#define FTR_UTILS_ANALYSIS_RUNS_H

#include "utils/analysis/profile.h"

/* The parts of a time that a slower machine does and does not stretch. Pre-emption is noise. */
struct split_time {
    double working_ns;
    double asleep_ns;
};

struct run_function {
    struct split_time self;
    struct split_time total;
    double calls;
};

struct run_values {
    uint64_t date_ns;
    struct run_end end;
    struct split_time program; /* from its first event to its last */
    double calls;
    struct run_function *functions; /* by index in the catalog */
};

struct run_set {
    struct catalog catalog;
    uint32_t *indexes;
    struct profile sum;
    ARRAY(struct run_values) runs;
};

void run_set_init(struct run_set *set, struct trace *trace, enum stats_detail detail);
void run_set_deinit(struct run_set *set);

#endif
