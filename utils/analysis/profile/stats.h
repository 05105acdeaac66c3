/* What is known of one function's calls. Everything is exact, so the order of adding is free. */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_STATS_H
#define FTR_UTILS_ANALYSIS_PROFILE_STATS_H

#include <stdbool.h>
#include <stdint.h>

#include "utils/analysis/profile/histogram.h"
#include "utils/analysis/profile/time_parts.h"

/* One kind of time, over whole calls. All zero means no calls. */
struct time_stats {
    unsigned __int128 squares;
    uint64_t sum_ns;
    uint64_t max_ns;
    uint64_t inverted_min_ns;
};

struct function_stats {
    struct time_stats total;
    struct time_stats self;
    uint64_t calls;
    /* Recursion takes from the sum of totals, and inherited calls add to both sums. */
    uint64_t total_correction_ns;
    uint64_t self_correction_ns;
    uint64_t tracer_ps;      /* the hooks' estimated part of its self time */
    struct histogram totals; /* if asked for */
    /* Parts of its total time. */
    uint64_t sleep_ns;
    uint64_t preempted_ns;
    uint64_t mode_ns[KERNEL_MODES]; /* these are on the CPU */
};

/* How much is kept of the calls. Each costs more time than the one before. */
enum stats_detail { DETAIL_SUMS, DETAIL_SPREAD, DETAIL_PERCENTILES };

ALWAYS_INLINE void time_stats_add(struct time_stats *stats, uint64_t ns, enum stats_detail detail)
{
    stats->sum_ns += ns;
    if (detail == DETAIL_SUMS)
        return;
    stats->squares += (unsigned __int128)ns * ns;
    if (unlikely(ns > stats->max_ns))
        stats->max_ns = ns;
    if (unlikely(~ns > stats->inverted_min_ns))
        stats->inverted_min_ns = ~ns;
}

ALWAYS_INLINE void stats_add_call(struct function_stats *stats, uint64_t total_ns, uint64_t self_ns,
                                  enum stats_detail detail)
{
    stats->calls++;
    time_stats_add(&stats->total, total_ns, detail);
    time_stats_add(&stats->self, self_ns, detail);
    if (detail == DETAIL_PERCENTILES)
        histogram_add(&stats->totals, total_ns);
}

static inline uint64_t stats_total_ns(const struct function_stats *stats)
{
    return stats->total.sum_ns + stats->total_correction_ns;
}

static inline uint64_t stats_self_ns(const struct function_stats *stats)
{
    return stats->self.sum_ns + stats->self_correction_ns;
}

static inline bool stats_is_empty(const struct function_stats *stats)
{
    return !stats->calls && !stats_total_ns(stats);
}

static inline uint64_t stats_tracer_ns(const struct function_stats *stats)
{
    return MIN(stats->tracer_ps / 1000, stats_self_ns(stats));
}

static inline bool stats_is_mostly_tracer(const struct function_stats *stats)
{
    return stats_tracer_ns(stats) > stats_self_ns(stats) / 2;
}

static inline uint64_t stats_on_cpu_ns(const struct function_stats *stats)
{
    return stats_total_ns(stats) -
           MIN(stats->sleep_ns + stats->preempted_ns, stats_total_ns(stats));
}

/* Of a call's total time. Needs the histogram. */
uint64_t stats_percentile_ns(const struct function_stats *stats, unsigned percent);
void stats_merge(struct function_stats *into, const struct function_stats *from);

/* Each of these is 0 without calls. The average is rounded to the nearest. */
uint64_t time_average_ns(const struct time_stats *stats, uint64_t calls);
uint64_t time_min_ns(const struct time_stats *stats, uint64_t calls);
/* The standard deviation of the calls, in percent of their average. */
double time_deviation_percent(const struct time_stats *stats, uint64_t calls);

#endif
