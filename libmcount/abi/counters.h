/* What the recorder asks the runtime to count, and the readings that come back. */
#ifndef FTR_LIBMCOUNT_ABI_COUNTERS_H
#define FTR_LIBMCOUNT_ABI_COUNTERS_H

#include <linux/perf_event.h>
#include <stdint.h>

enum { MAX_COUNTERS = 8, MAX_CORE_KINDS = 4 };

/* How a thread reads a counter. None of these needs a descriptor. */
enum counter_source {
    SOURCE_CPU_TIME,
    SOURCE_SWITCHES,
    SOURCE_SOFTWARE, /* a perf event that writes each count to a ring */
    SOURCE_HARDWARE, /* a perf event that the thread reads from the processor */
};

enum { COUNT_USER = 1, COUNT_KERNEL = 2 };

struct counter_spec {
    uint64_t config; /* perf's, as is the type */
    uint16_t type;
    uint8_t source;
    uint8_t where;
    /*
     * A hybrid processor has a PMU for each kind of core, and the counter an event on each. These
     * are their types, as far as the first 0. On any other processor there are none.
     */
    uint16_t pmus[MAX_CORE_KINDS];
    uint32_t unused; /* in place of padding, as the settings are compared as bytes */
};

struct counter_settings {
    uint32_t count;
    uint32_t seccomp_mode; /* the recorder's, under which the counters are known to open */
    struct counter_spec specs[MAX_COUNTERS];
};

/*
 * PART_COUNTERS is one of these for each counter. Both numbers only rise, so it does no harm if a
 * signal handler's reading overtakes another.
 */
struct counter_reading {
    uint64_t amount;   /* what the program has caused in this thread */
    uint64_t failures; /* stretches that are missing from it */
};

static inline unsigned counter_events(const struct counter_spec *spec)
{
    unsigned count = 1;

    while (count < MAX_CORE_KINDS && spec->pmus[count])
        count++;
    return count;
}

/* For the recorder's trial, and then for each thread. `attributes` must be all zero. */
static inline void counter_describe(const struct counter_spec *spec, unsigned event,
                                    struct perf_event_attr *attributes)
{
    attributes->size = sizeof *attributes;
    attributes->type = spec->type;
    attributes->config = spec->config;
    if (spec->type == PERF_TYPE_HARDWARE)
        attributes->config |= (uint64_t)spec->pmus[event] << PERF_PMU_TYPE_SHIFT;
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

/* Of each event: the page of its state, and for a software event one for its ring. */
static inline unsigned counter_pages(const struct counter_spec *spec)
{
    return spec->source == SOURCE_SOFTWARE ? 2 : 1;
}

#endif
