#include "trace/totals.h"

#include "trace/process.h"

#include <string.h>

#define COUNTER(name, key, meaning) key,
#define REFUSAL COUNTER
#define STOP COUNTER
const char *const counter_keys[] = {
#include "trace/counters.def"
};
const char *const refusal_keys[] = {
#include "trace/refusals.def"
};
const char *const stop_keys[] = {
#include "trace/stops.def"
    "finished", "unfinished"};

static void add_each(tally *sums, const tally *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        tally_add(&sums[i], load_relaxed(&parts[i]));
}

static void add_counts(struct counts *sum, const struct counts *part)
{
    add_each(sum->counters, part->counters, COUNTER_KINDS);
    add_each(sum->stops, part->stops, STOP_KINDS);
}

void totals_counts(struct counts *sum)
{
    memset(sum, 0, sizeof *sum);
    add_counts(sum, &unowned_counts);
    FOR_EACH_RECORDER (recorder)
        add_counts(sum, &recorder->counts);
    FOR_EACH_CAUSE (cause) {
        if (cause->effect == EFFECT_REFUSAL)
            tally_add(&sum->refusals[cause->refusal], cause->count);
        else
            tally_add(&sum->counters[cause->effect == EFFECT_BOUND ? COUNTER_BOUND_TASKS : COUNTER_NESTED_THREADS],
                      cause->count);
    }
}

// The first find clears the sum. Returns whether there has been one.
static bool add_timings(unsigned row, struct timings *sum, bool found)
{
    FOR_EACH_RECORDER (recorder) {
        const struct timings *part = load_acquire(&recorder->timings[row]); // pairs with map_timings
        if (!part)
            continue;
        if (!found)
            memset(sum, 0, sizeof *sum);
        found = true;
        add_each(&sum->total_run, &part->total_run, 1);
        for (int kind = 0; kind < MEASURE_KINDS; kind++)
            histogram_merge(&sum->of[kind], &part->of[kind]);
    }
    return found;
}

bool totals_construct(unsigned row, struct timings *sum)
{
    return add_timings(URGENT_TIMINGS + row, sum, add_timings(PLAIN_TIMINGS + row, sum, false));
}

bool totals_priority(unsigned row, struct timings *sum)
{
    bool found = add_timings(PRIORITY_TIMINGS + row, sum, false);
    for (unsigned construct = 0; row == PRIORITY_ZERO_ROW && construct < CONSTRUCT_ROWS; construct++)
        found = add_timings(PLAIN_TIMINGS + construct, sum, found);
    return found;
}

void totals_lock(unsigned row, struct lock_waits *sum)
{
    memset(sum, 0, sizeof *sum);
    FOR_EACH_RECORDER (recorder) {
        const struct lock_waits *part = &recorder->locks[row];
        tally_add(&sum->count, load_relaxed(&part->count));
        tally_add(&sum->total, load_relaxed(&part->total));
        tally_raise(&sum->longest, load_relaxed(&part->longest));
    }
}

uint64_t totals_thread_time(const struct recorder *recorder, enum activity activity)
{
    uint64_t ticks = recorder->last.time[activity];
    if (recorder->last.activity == activity)
        ticks += ticks_between(recorder->last.since, run_facts.ended);
    return nanoseconds(ticks);
}

uint64_t totals_time(enum activity activity)
{
    uint64_t sum = 0;
    FOR_EACH_RECORDER (recorder)
        sum += totals_thread_time(recorder, activity);
    return sum;
}

uint64_t totals_span(void)
{
    return nanoseconds(recorders_longest_path(run_facts.ended));
}

uint64_t totals_parallelism(void)
{
    uint64_t span = totals_span();
    return span ? (uint64_t)(1000.0 * (double)totals_time(ACTIVITY_USER) / (double)span) : 0;
}
