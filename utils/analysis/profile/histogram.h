/*
 * Counts durations in buckets that are 1/32 of a power of two wide, so that a percentile is right
 * to 1.6%, in memory that does not grow with the number of calls. All zero is an empty one.
 */
#ifndef FTR_UTILS_ANALYSIS_PROFILE_HISTOGRAM_H
#define FTR_UTILS_ANALYSIS_PROFILE_HISTOGRAM_H

#include <stdint.h>

#include "utils/base/memory.h"

enum {
    OCTAVE_BITS = 5,
    OCTAVE_BUCKETS = 1 << OCTAVE_BITS,

};

struct histogram {
    /* The counts of a range of buckets, which grows by whole octaves. */
    uint64_t *counts;
    uint32_t first;
    uint32_t count;
};

ALWAYS_INLINE uint32_t bucket_of(uint64_t ns)
{
    int shift = 63 - OCTAVE_BITS - __builtin_clzll(ns | OCTAVE_BUCKETS);

    return shift * OCTAVE_BUCKETS + (ns >> shift);
}

/* The shortest duration in a bucket. */
uint64_t bucket_start_ns(uint32_t bucket);
void histogram_include(struct histogram *histogram, uint32_t bucket);

ALWAYS_INLINE void histogram_add(struct histogram *histogram, uint64_t ns)
{
    uint32_t bucket = bucket_of(ns);

    if (unlikely(bucket - histogram->first >= histogram->count))
        histogram_include(histogram, bucket);
    histogram->counts[bucket - histogram->first]++;
}

void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_deinit(struct histogram *histogram);

/* The first bucket at or below which `percent` of the durations lie. 0 for an empty one. */
uint32_t histogram_percentile_bucket(const struct histogram *histogram, unsigned percent);

#endif
