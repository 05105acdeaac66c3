/*
 * When each process was being traced: from a thread's first event, until calls are left unfinished,
 * as they are by an exec, a switch, a loss or the end of a snapshot. A change by `ftr control`
 * stops or starts them all, since a process may have only counted calls after it.
 */
#ifndef FTR_UTILS_SAMPLING_COVERAGE_H
#define FTR_UTILS_SAMPLING_COVERAGE_H

#include "utils/trace/read/trace.h"

struct edge {
    uint64_t time_ns;
    bool starts;
};

/* All zero is an empty one. */
struct coverage {
    struct map by_pid;
    ARRAY(struct edge) of_all;
};

/* In any order, but all before the first question. */
void coverage_add(struct coverage *coverage, uint64_t pid, uint64_t time_ns, bool starts);
/* They apply to the processes that have been traced before. */
void coverage_add_changes(struct coverage *coverage, const struct trace *trace,
                          const struct run *run);
bool coverage_has(struct coverage *coverage, uint64_t pid, uint64_t time_ns);
void coverage_deinit(struct coverage *coverage);

#endif
