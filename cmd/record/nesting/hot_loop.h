/* What the loop for plain calls and the loop for calls with values share. */
#ifndef FTR_CMD_RECORD_NESTING_HOT_LOOP_H
#define FTR_CMD_RECORD_NESTING_HOT_LOOP_H

#include "cmd/record/host/timebase.h"
#include "cmd/record/nesting/tracker.h"

/* The part of the timebase that the loops need. */
struct loop_clock {
    struct clock_reading from;
    uint64_t scale;
    uint64_t end_ticks; /* since `from`: the first that is too late to be taken here */
};

struct loop_state {
    const struct record *next;
    const struct record *end; /* of those that the loop may take */
    struct stack_frame *top;
    /* `top` between outermost calls, as most are in a program that is not instrumented. */
    struct stack_frame *outside;
    struct encoder_batch batch;
};

static inline struct loop_clock clock_until(const struct timebase *timebase, uint64_t until_ns)
{
    /* Up to this the conversion fits in 64 bits. */
    uint64_t last_ticks =
        MIN(timebase->to.ticks - timebase->from.ticks, (UINT64_MAX - 1) / (timebase->scale | 1));

    if (until_ns < timebase->from.ns)
        return (struct loop_clock){timebase->from, timebase->scale, 0};
    if (until_ns < timebase_ns(timebase, last_ticks))
        last_ticks = (((until_ns - timebase->from.ns + 1) << 32) - 1) / timebase->scale;
    return (struct loop_clock){timebase->from, timebase->scale, last_ticks + 1};
}

/* The 48-bit fields are read as whole words, and the neighbour is shifted out. */
ALWAYS_INLINE uint64_t load_word(const struct record *record, size_t offset)
{
    uint64_t word;

    memcpy(&word, (const char *)record + offset, sizeof word);
    return word;
}

ALWAYS_INLINE uint64_t slot_of(const struct record *record)
{
    return load_word(record, offsetof(struct record, ticks_high)) >> 16;
}

/* False if the record is too late. */
ALWAYS_INLINE bool time_of(const struct loop_clock *clock, const struct record *record,
                           uint64_t *ns)
{
    uint64_t ticks = (load_word(record, 0) - clock->from.ticks) << 16 >> 16;

    *ns = clock->from.ns + (ticks * clock->scale >> 32);
    return likely(ticks < clock->end_ticks);
}

/* No kind at all if the probe is past the table, so that one comparison tests both. */
ALWAYS_INLINE uint32_t kind_of(uint32_t tag)
{
    return tag & ~record_tag(0, MAX_PROBES - 1);
}

ALWAYS_INLINE bool is_known(const struct probe_meaning *probe)
{
    return likely(shared_load(&probe->known));
}

ALWAYS_INLINE uint32_t tag_of(const struct record *record)
{
    return __atomic_load_n(&record->tag, __ATOMIC_RELAXED);
}

#endif
