/*
 * Charges what happens inside calls, the kernel's time and the counters' increases, to the totals
 * of the functions that are open. A meter runs through a block, and a function is charged the
 * difference between its readings at the ends of its outermost call. So the cost of a charge does
 * not grow with the depth of the stack, and recursion counts once.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_METERS_H
#define FTR_UTILS_ANALYSIS_PROFILE_METERS_H

#include "utils/analysis/profile/stats.h"

/* Of all the runs in a profile together. Further ones are left out. */
enum { MOST_SUMMED_COUNTERS = 32 };

struct counted {
    uint64_t amount;
    uint64_t unknowns; /* readings that failed: with any, the amount means nothing */
};

struct counter_sums {
    struct counted total;
    struct counted self;
};

struct counter_profile {
    char *name;
    bool is_time;
    uint32_t runs;                        /* that have it */
    uint64_t unknowns;                    /* in any call */
    ARRAY(struct counter_sums) functions; /* by their index in the catalog */
};
typedef ARRAY(struct counter_profile) counter_profiles_t;

/* For each of a run's counters, its place among the profile's, or MOST_SUMMED_COUNTERS. */
struct run_counters {
    uint8_t count;
    uint8_t places[MOST_SUMMED_COUNTERS];
};

struct counter_profile *counter_find(const counter_profiles_t *counters, const char *name);
struct run_counters counters_add_run(counter_profiles_t *counters, const struct trace *trace,
                                     const struct run *run);
void counters_merge(counter_profiles_t *into, const counter_profiles_t *from);
void counters_free(counter_profiles_t *counters);

/* One worker's. */
struct meters {
    uint64_t mode_ns[KERNEL_MODES];
    struct counted counted[MOST_SUMMED_COUNTERS];
    size_t counter_count;
    size_t function_count;
    struct counter_sums *sums; /* by function, then by counter */
};

void meters_init(struct meters *meters, size_t function_count, size_t counter_count);
/* Adds the functions' sums to the counters, and frees them. */
void meters_finish(struct meters *meters, counter_profiles_t *counters);

/* `sign` is -1 where a function's outermost call starts, and 1 where it ends. */
ALWAYS_INLINE void meters_read(struct meters *meters, uint32_t function,
                               struct function_stats *stats, int sign)
{
    struct counter_sums *sums = &meters->sums[function * meters->counter_count];

    for (int mode = 0; mode < KERNEL_MODES; mode++)
        stats->mode_ns[mode] += sign * meters->mode_ns[mode];
    for (size_t i = 0; i < meters->counter_count; i++) {
        sums[i].total.amount += sign * meters->counted[i].amount;
        sums[i].total.unknowns += sign * meters->counted[i].unknowns;
    }
}

/* Takes a NOTE_COUNTERS that lies directly in `function`. */
void meters_count(struct meters *meters, const struct run_counters *run, uint32_t function,
                  struct cursor note);

#endif
