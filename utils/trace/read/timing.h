/*
 * Which of a trace's time is read: a range, with or without the tracer's cost and the time off the
 * CPU. The decoder applies it, so it means the same in every view. All zero changes nothing.
 */
#ifndef FTR_UTILS_TRACE_READ_TIMING_H
#define FTR_UTILS_TRACE_READ_TIMING_H

#include <stdint.h>
#include <sys/param.h>

#include "utils/base/dates.h"

enum bound_kind {
    BOUND_NONE,
    BOUND_ELAPSED,  /* from the start of each run */
    BOUND_ABSOLUTE, /* on the trace's clock */
    BOUND_DATE,     /* since 1970 */
    BOUND_WALL,     /* as it was typed; opening a trace makes it a date */
};

struct time_bound {
    enum bound_kind kind;
    uint64_t ns;
    struct wall_time wall;
};

struct timing {
    struct time_bound start;
    struct time_bound end;
    bool compensate;
    bool is_chosen; /* the user has said whether to compensate */
    bool hide_off_cpu;
    bool omit_off_cpu; /* with hide_off_cpu: that time is no call's, instead of its caller's */
};

/* Both ends are included. */
struct window {
    uint64_t from_ns;
    uint64_t to_ns;
};

static inline bool window_has(struct window window, uint64_t time_ns)
{
    return time_ns >= window.from_ns && time_ns <= window.to_ns;
}

static inline bool window_overlaps(struct window window, uint64_t begin_ns, uint64_t end_ns)
{
    return MAX(begin_ns, window.from_ns) <= MIN(end_ns, window.to_ns);
}

static inline uint64_t window_length_ns(struct window window)
{
    return window.to_ns - MIN(window.from_ns, window.to_ns);
}

/* The nearest time that it has. */
static inline uint64_t window_clamp(struct window window, uint64_t time_ns)
{
    return MIN(MAX(time_ns, window.from_ns), window.to_ns);
}

/* How much of the time between the two lies in it. */
static inline uint64_t window_part(struct window window, uint64_t start_ns, uint64_t end_ns)
{
    return window_clamp(window, end_ns) - window_clamp(window, start_ns);
}

static inline bool timing_has_range(const struct timing *timing)
{
    return timing->start.kind || timing->end.kind;
}

static inline bool timing_has_bound(const struct timing *timing, enum bound_kind kind)
{
    return timing->start.kind == kind || timing->end.kind == kind;
}

/* If so, the calls that are open at a block's start depend on the block before. */
static inline bool timing_is_adjusted(const struct timing *timing)
{
    return timing_has_range(timing) || timing->compensate || timing->hide_off_cpu;
}

/* For a range of dates it gives those, and for one of BOUND_WALL all time. */
struct window timing_window(const struct timing *timing, uint64_t run_start_ns);
/*
 * "START~END", where either may be left out. A time with a colon is of the wall clock, one with a
 * unit is elapsed, and any other is absolute.
 */
bool timing_parse_range(struct timing *timing, const char *text, struct error *error);

#endif
