/*
 * Converts ticks to CLOCK_MONOTONIC. Both are read at the start of every round of draining, and the
 * round takes only the records made before that. So every time lies between two readings, is the
 * same for every thread, and follows the clock when it is slewed.
 */
#ifndef FTR_CMD_RECORD_HOST_TIMEBASE_H
#define FTR_CMD_RECORD_HOST_TIMEBASE_H

#include <stdbool.h>
#include <stdint.h>

struct clock_reading {
    uint64_t ticks;
    uint64_t ns;
};

struct timebase {
    bool use_counter;
    struct clock_reading first;
    struct clock_reading from; /* the round before */
    struct clock_reading to;   /* this round */
    uint64_t scale;            /* ns per tick between those two, times 2^32 */
};

/* Whether the kernel trusts the cycle counter to be steady, and the same on every CPU. */
bool counter_is_trusted(void);

/* How far this process's CLOCK_MONOTONIC is ahead of the kernel's own, in a time namespace. */
int64_t clock_offset_ns(void);

void timebase_init(struct timebase *timebase, bool use_counter);
void timebase_advance(struct timebase *timebase);
/* To an earlier round. */
void timebase_set(struct timebase *timebase, struct clock_reading from, struct clock_reading to);
uint64_t timebase_duration_ns(const struct timebase *timebase, uint64_t ticks);
uint64_t timebase_ticks(const struct timebase *timebase, uint64_t duration_ns);

/* For a time in this round, given in ticks since `from`. */
static inline uint64_t timebase_ns(const struct timebase *timebase, uint64_t ticks)
{
    return timebase->from.ns + (uint64_t)((unsigned __int128)ticks * timebase->scale >> 32);
}

#endif
