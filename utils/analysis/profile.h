/* Folds calls into a row for each function and each thread. */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_H
#define FTR_UTILS_ANALYSIS_PROFILE_H

#include "utils/analysis/catalog.h"
#include "utils/analysis/stats.h"
#include "utils/analysis/walk.h"

struct thread_stats {
    uint64_t pid;
    uint64_t tid;
    char *name;
    uint64_t calls;
    uint64_t run_ns; /* inside any traced call */
    uint64_t stalled_ns;
    uint32_t start_function; /* of its longest outermost call */
    uint64_t start_function_ns;
    bool has_start_function;
};

/* All zero is an empty one. Adding a trace adds to what is there. */
struct profile {
    ARRAY(struct function_stats) functions; /* by their index in the catalog */
    ARRAY(struct thread_stats) threads;
    uint64_t calls;
    uint64_t run_ns; /* of all threads, which is also the sum of all self times */
    uint64_t stalled_ns;
};

/* `indexes` is what catalog_add gave for the trace. `run` may be EVERY_RUN. */
void profile_add(struct profile *profile, struct trace *trace, uint32_t run,
                 const struct catalog *catalog, const uint32_t *indexes);
void profile_deinit(struct profile *profile);

#endif
