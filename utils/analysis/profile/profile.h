/* Folds calls into a row for each function and each thread. */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_PROFILE_H
#define FTR_UTILS_ANALYSIS_PROFILE_PROFILE_H

#include "utils/analysis/profile/call_tree.h"
#include "utils/analysis/profile/meters.h"
#include "utils/catalog/catalog.h"
#include "utils/trace/read/walk.h"

struct thread_stats {
    uint64_t pid;
    uint64_t tid;
    uint64_t parent_pid;
    uint32_t run; /* in the profile */
    char *name;
    char *host;
    bool is_hidden;
    uint64_t calls;
    uint64_t run_ns; /* inside any traced call */
    uint64_t stalled_ns;
    uint64_t uncharged_ns;   /* stalls, and what compensation took out */
    uint64_t compensated_ns; /* the latter alone */
    uint64_t preempted_ns;
    uint64_t sleep_ns;
    uint64_t first_ns; /* if it has a start function */
    uint64_t last_ns;
    uint32_t start_function; /* of its longest outermost call */
    uint64_t start_function_ns;
    bool has_start_function;
};

/* A call that is unfinished, or inherited at the start of its run, as far as the trace has it. */
struct call_part {
    uint32_t thread;
    uint32_t function; /* of the trace */
    size_t depth;
    enum call_origin origin;
    enum call_end end;
    uint64_t end_ns;
    uint64_t total_ns;
    uint64_t self_ns;
};
typedef ARRAY(struct call_part) call_parts_t;

/* All zero is an empty one. Adding a trace adds to what is there. */
struct profile {
    /* Set by the caller. */
    bool wants_percentiles;
    bool wants_only_sums;   /* and no minimum, maximum or deviation */
    struct tree_sink paths; /* if it is set, the same pass gives each block's tree to it */
    call_parts_t *parts;    /* if it is set, it gets those, and they are time without a call */
    uint64_t interval_ns;   /* that it is of, for rates */
    uint64_t off_ns;        /* the part of that in which tracing was off */

    bool is_compensated_unasked;
    bool has_estimates; /* some run is of --profile */
    bool lacks_calls;   /* and its sums of calls are short of some that had hooks */
    bool lacks_switches;
    unsigned lacking_modes; /* a bit for each kernel mode that some run did not record */
    uint32_t runs;
    ARRAY(struct function_stats) functions; /* by their index in the catalog */
    ARRAY(struct thread_stats) threads;
    counter_profiles_t counters;
    uint64_t calls;
    uint64_t run_ns;     /* of all threads, which is also the sum of all self times */
    uint64_t off_cpu_ns; /* a part of that */
    uint64_t stalled_ns;
    uint64_t compensated_ns; /* what compensation took out */
};

/* `indexes` is what catalog_add gave for the trace. `run` may be EVERY_RUN. */
void profile_add(struct profile *profile, const struct trace *trace, uint32_t run,
                 const struct catalog *catalog, const uint32_t *indexes);
/* Adds the rows of the functions, but not those of the threads. */
void profile_merge(struct profile *into, const struct profile *from);

/* What percentages are of. */
static inline uint64_t profile_on_cpu_ns(const struct profile *profile)
{
    return profile->run_ns - MIN(profile->off_cpu_ns, profile->run_ns);
}

/* The hooks' estimated part of run_ns; 0 once that is compensated. */
uint64_t profile_tracer_ns(const struct profile *profile);
/* Their share of the time on the CPU as it was measured, whether or not it is compensated. */
double profile_tracer_percent(const struct profile *profile);
/* Large enough to change which functions look hot. */
static inline bool tracer_cost_is_large(const struct profile *profile)
{
    return profile_tracer_percent(profile) > 10;
}

uint64_t profile_preempted_ns(const struct profile *profile);
static inline bool preemption_is_large(const struct profile *profile)
{
    return profile_preempted_ns(profile) >
           (profile_on_cpu_ns(profile) + profile_preempted_ns(profile)) / 10;
}

void profile_deinit(struct profile *profile);

/* What its rates are of. A trigger may have switched a process on while the recording was off. */
static inline uint64_t profile_traced_ns(const struct profile *profile)
{
    return profile->off_ns < profile->interval_ns ? profile->interval_ns - profile->off_ns
                                                  : MAX(profile->interval_ns, 1);
}

#endif
