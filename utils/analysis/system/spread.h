/* The count, sum and extremes of some durations. All zero has none. */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_SPREAD_H
#define FTR_UTILS_ANALYSIS_SYSTEM_SPREAD_H

#include <stdint.h>
#include <sys/param.h>

struct spread {
    uint64_t count;
    uint64_t total_ns;
    uint64_t min_ns;
    uint64_t max_ns;
};

static inline void spread_add(struct spread *spread, uint64_t ns)
{
    spread->min_ns = spread->count++ ? MIN(spread->min_ns, ns) : ns;
    spread->max_ns = MAX(spread->max_ns, ns);
    spread->total_ns += ns;
}

#endif
