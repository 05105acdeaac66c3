#include "utils/analysis/profile/histogram.h"

#include <string.h>
#include <sys/param.h>

uint64_t bucket_start_ns(uint32_t bucket)
{
    uint32_t shift = bucket < OCTAVE_BUCKETS ? 0 : bucket / OCTAVE_BUCKETS - 1;

    return (uint64_t)(bucket - shift * OCTAVE_BUCKETS) << shift;
}

void histogram_include(struct histogram *histogram, uint32_t bucket)
{
    uint32_t first = bucket - bucket % OCTAVE_BUCKETS, end = first + OCTAVE_BUCKETS;
    uint64_t *counts;

    if (histogram->count) {
        first = MIN(first, histogram->first);
        end = MAX(end, histogram->first + histogram->count);
    }
    counts = allocate(end - first, sizeof *counts);
    if (histogram->count)
        memcpy(counts + histogram->first - first, histogram->counts,
               histogram->count * sizeof *counts);
    free(histogram->counts);
    *histogram = (struct histogram){counts, first, end - first};
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (!from->count)
        return;
    histogram_include(into, from->first);
    histogram_include(into, from->first + from->count - 1);
    for (uint32_t i = 0; i < from->count; i++)
        into->counts[from->first - into->first + i] += from->counts[i];
}

void histogram_deinit(struct histogram *histogram)
{
    free(histogram->counts);
    *histogram = (struct histogram){0};
}

uint32_t histogram_percentile_bucket(const struct histogram *histogram, unsigned percent)
{
    uint64_t all = 0, seen = 0;

    for (uint32_t i = 0; i < histogram->count; i++)
        all += histogram->counts[i];
    for (uint32_t i = 0; i < histogram->count; i++) {
        seen += histogram->counts[i];
        if (seen && seen * 100 >= all * percent)
            return histogram->first + i;
    }
    return 0;
}
