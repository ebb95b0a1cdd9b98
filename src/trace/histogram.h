// Durations in buckets of nearly equal relative width, so that any quantile is known to within 3.2%.
#pragma once

#include "trace/memory.h"

enum {
    HISTOGRAM_STEP_BITS = 4,   // 16 buckets for each doubling
    HISTOGRAM_RANGE_BITS = 46, // ticks: several hours; longer durations share the last bucket
    HISTOGRAM_BUCKETS = (HISTOGRAM_RANGE_BITS - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

struct histogram {
    tally counts[HISTOGRAM_BUCKETS];
};

ALWAYS_INLINE unsigned histogram_bucket(uint64_t value)
{
    if (unlikely(value >> HISTOGRAM_RANGE_BITS))
        return HISTOGRAM_BUCKETS - 1;
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(value | 1U << HISTOGRAM_STEP_BITS);
    return (shift << HISTOGRAM_STEP_BITS) + (unsigned)(value >> shift);
}

void histogram_merge(struct histogram *into, const struct histogram *from);
uint64_t histogram_count(const struct histogram *histogram);
// The middle of the bucket that holds the value of that rank; 0 if the histogram is empty.
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
