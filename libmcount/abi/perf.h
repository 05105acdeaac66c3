/* How a counter's perf event is opened and mapped: by the recorder as a trial, then by each thread.
 */
#ifndef FTR_LIBMCOUNT_ABI_PERF_H
#define FTR_LIBMCOUNT_ABI_PERF_H

#include <linux/perf_event.h>

#include "libmcount/abi/counters.h"

/* `attributes` must be all zero. */
static inline void counter_describe(const struct counter_spec *spec,
                                    struct perf_event_attr *attributes)
{
    attributes->size = sizeof *attributes;
    attributes->type = spec->type;
    attributes->config = spec->config;
    attributes->exclude_user = !(spec->where & COUNT_USER);
    attributes->exclude_kernel = !(spec->where & COUNT_KERNEL);
    attributes->exclude_hv = spec->where != (COUNT_USER | COUNT_KERNEL);
    if (spec->source == SOURCE_SOFTWARE) {
        attributes->sample_period = 1;
        attributes->sample_type = PERF_SAMPLE_READ;
    } else {
        /* It has a register whenever the thread runs, or it says that it has not. */
        attributes->pinned = 1;
    }
}

/* The page of the event's state, and for a software event one for its ring. */
static inline unsigned counter_pages(const struct counter_spec *spec)
{
    return spec->source == SOURCE_SOFTWARE ? 2 : 1;
}

#endif
