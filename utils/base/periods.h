/* A set of times, as stretches that rise and do not overlap. */
#ifndef FTR_UTILS_BASE_PERIODS_H
#define FTR_UTILS_BASE_PERIODS_H

#include "utils/base/array.h"

struct period {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t before_ns; /* the length of the earlier ones */
};
typedef ARRAY(struct period) periods_t;

/* Add them in the order of their starts. What is there already is left out. */
static inline void periods_add(periods_t *periods, uint64_t start_ns, uint64_t end_ns)
{
    struct period last = periods->count ? *array_last(periods) : (struct period){0};

    if (end_ns > MAX(start_ns, last.end_ns))
        array_add(periods, {MAX(start_ns, last.end_ns), end_ns,
                            last.before_ns + last.end_ns - last.start_ns});
}

static inline uint64_t periods_until(const periods_t *periods, uint64_t time_ns)
{
    const struct period *last = array_at_or_below(periods, start_ns, time_ns);

    return last ? last->before_ns + MIN(time_ns, last->end_ns) - last->start_ns : 0;
}

/* How much of the time between the two they have. */
static inline uint64_t periods_part(const periods_t *periods, uint64_t start_ns, uint64_t end_ns)
{
    return periods_until(periods, end_ns) - periods_until(periods, start_ns);
}

static inline uint64_t periods_length_ns(const periods_t *periods)
{
    return periods_until(periods, UINT64_MAX);
}

#endif
