#include "trace/histogram.h"

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        tally_add(&into->counts[i], load_relaxed(&from->counts[i]));
}

uint64_t histogram_count(const struct histogram *histogram)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < HISTOGRAM_BUCKETS; i++)
        count += load_relaxed(&histogram->counts[i]);
    return count;
}

static uint64_t middle_of(unsigned bucket)
{
    unsigned doubling = bucket >> HISTOGRAM_STEP_BITS;
    unsigned shift = doubling ? doubling - 1 : 0;
    uint64_t least = (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;
    return least + ((uint64_t)1 << shift) / 2;
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = (histogram_count(histogram) * percent + 99) / 100;
    unsigned bucket = 0;
    for (uint64_t below = 0; bucket < HISTOGRAM_BUCKETS - 1; bucket++) {
        below += load_relaxed(&histogram->counts[bucket]);
        if (below >= rank)
            break;
    }
    return middle_of(bucket);
}
