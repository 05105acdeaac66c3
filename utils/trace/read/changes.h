/* What `ftr control` has changed during a run, from the facts that mark it. */
#ifndef FTR_UTILS_TRACE_READ_CHANGES_H
#define FTR_UTILS_TRACE_READ_CHANGES_H

#include "utils/trace/read/trace.h"

/* The number of each is its time. */
typedef ARRAY(const struct fact_entry *) changes_t;

/* Those in the part of the run that is read, in order. The caller frees the array. */
changes_t run_changes(const struct trace *trace, const struct run *run);
/* Whether there is one at just that time, which then has ended the open calls. */
bool run_changes_at(const struct trace *trace, const struct run *run, uint64_t time_ns);
/* For how much of that time tracing was off, as far as it is marked. */
uint64_t run_off_ns(const struct trace *trace, const struct run *run, struct window window);

static inline uint64_t run_whole_off_ns(const struct trace *trace, const struct run *run)
{
    return run_off_ns(
        trace, run, (struct window){run->start.start_ns, run->start.start_ns + run_length_ns(run)});
}

/*
 * The last change of filters that has tracing on at some time before it and after it, in the part
 * that is read; or null. Sums across such a change are of two different sets of calls.
 */
const struct fact_entry *run_mixing_change(const struct trace *trace, const struct run *run);
/* Of the first run that has one. Gives that run too. */
const struct fact_entry *trace_mixing_change(const struct trace *trace, const struct run **run);

/* "tracing is off", or "the filters are -F main", for the caller to free. */
char *change_words(const struct fact_entry *change);

#endif
