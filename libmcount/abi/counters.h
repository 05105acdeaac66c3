/* What the recorder asks the runtime to count, and the readings that come back. */
#ifndef FTR_LIBMCOUNT_ABI_COUNTERS_H
#define FTR_LIBMCOUNT_ABI_COUNTERS_H

#include <stdint.h>

enum { MAX_COUNTERS = 8 };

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

#endif
