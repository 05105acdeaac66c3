#include "utils/analysis/profile/stats.h"

#include <math.h>

static void time_stats_merge(struct time_stats *into, const struct time_stats *from)
{
    into->squares += from->squares;
    into->sum_ns += from->sum_ns;
    into->max_ns = MAX(into->max_ns, from->max_ns);
    into->inverted_min_ns = MAX(into->inverted_min_ns, from->inverted_min_ns);
}

void stats_merge(struct function_stats *into, const struct function_stats *from)
{
    time_stats_merge(&into->total, &from->total);
    time_stats_merge(&into->self, &from->self);
    into->calls += from->calls;
    into->total_correction_ns += from->total_correction_ns;
    into->self_correction_ns += from->self_correction_ns;
    into->tracer_ps += from->tracer_ps;
    into->sleep_ns += from->sleep_ns;
    into->preempted_ns += from->preempted_ns;
    for (int mode = 0; mode < KERNEL_MODES; mode++)
        into->mode_ns[mode] += from->mode_ns[mode];
    histogram_merge(&into->totals, &from->totals);
}

uint64_t stats_percentile_ns(const struct function_stats *stats, unsigned percent)
{
    uint32_t bucket = histogram_percentile_bucket(&stats->totals, percent);
    uint64_t start_ns = bucket_start_ns(bucket), last_ns = bucket_start_ns(bucket + 1) - 1;
    uint64_t middle_ns = start_ns + (last_ns - start_ns) / 2;

    return MIN(MAX(middle_ns, time_min_ns(&stats->total, stats->calls)), stats->total.max_ns);
}

uint64_t time_average_ns(const struct time_stats *stats, uint64_t calls)
{
    return calls ? (stats->sum_ns + calls / 2) / calls : 0;
}

uint64_t time_min_ns(const struct time_stats *stats, uint64_t calls)
{
    return calls ? ~stats->inverted_min_ns : 0;
}

double time_deviation_percent(const struct time_stats *stats, uint64_t calls)
{
    unsigned __int128 sum_squared = (unsigned __int128)stats->sum_ns * stats->sum_ns;
    unsigned __int128 excess;
    double spread;

    if (!calls || !stats->sum_ns)
        return 0;
    /* Subtracting in integers keeps a small spread of long calls from vanishing. */
    excess = stats->squares - sum_squared / calls;
    spread = (double)excess - (double)(sum_squared % calls) / calls;
    return 100 * sqrt(MAX(spread, 0) * calls) / stats->sum_ns;
}
