// ULMT_STATS: the JSON file. docs/observing.md describes the format.
#include "trace/process.h"
#include "trace/totals.h"

#include <unistd.h>

enum { STATISTICS_VERSION = 1, LONGEST_LOCK_NAME = 512 };

static void put_text_field(struct output *output, const char *key, const char *text)
{
    put(output, "  \"%s\": ", key);
    put_json_string(output, text);
    put(output, ",\n");
}

static void put_heading(struct output *output)
{
    put(output, "{\n  \"format\": \"ulmt-statistics\",\n  \"version\": %d,\n", STATISTICS_VERSION);
    put_text_field(output, "library", ULMT_VERSION);
    put_text_field(output, "program", run_facts.program);
    put(output, "  \"pid\": %d,\n  \"active\": %s,\n", getpid(), run_facts.stood_down ? "false" : "true");
    if (run_facts.stood_down)
        put_text_field(output, "reason", run_facts.reason);
    if (run_facts.signal)
        put_text_field(output, "signal", run_facts.signal);
    put_text_field(output, "source", run_facts.source);
    put(output, "  \"elapsed_ns\": %lu,\n", nanoseconds(run_facts.ended - run_facts.began));
    put(output, "  \"work_ns\": %lu,\n  \"span_ns\": %lu,\n", totals_time(ACTIVITY_USER), totals_span());
    uint64_t parallelism = totals_parallelism();
    put(output, "  \"parallelism\": " DECIMAL ",\n", THOUSANDTHS(parallelism));
    put(output, "  \"peak_stacks\": %lu,\n", load_relaxed(&run_facts.peak_stacks));
}

static void put_group(struct output *output, const char *name, const char *const *keys, const tally *values, int count)
{
    put(output, "  \"%s\": {", name);
    for (int i = 0; i < count; i++)
        put(output, "%s\"%s\": %lu", i ? ", " : "", keys[i], load_relaxed(&values[i]));
    put(output, "},\n");
}

static void put_counts(struct output *output)
{
    struct counts counts;
    totals_counts(&counts);
    for (int i = 0; i < COUNTER_KINDS; i++)
        put(output, "  \"%s\": %lu,\n", counter_keys[i], load_relaxed(&counts.counters[i]));
    put_group(output, "suspensions", stop_keys, counts.stops, STOP_KINDS);
    put_group(output, "refusals", refusal_keys, counts.refusals, REFUSAL_KINDS);
}

static void begin_item(struct output *output, int *items)
{
    put(output, "%s\n    {", (*items)++ ? "," : "");
}

static void put_causes(struct output *output)
{
    static const char *const effects[EFFECT_KINDS] = {"refusal", "bound", "nested_threads"};
    int items = 0;
    put(output, "  \"causes\": [");
    FOR_EACH_CAUSE (cause) {
        begin_item(output, &items);
        put(output, "\"what\": \"%s\", \"reason\": \"%s\", \"text\": \"%s\", \"name\": ", effects[cause->effect],
            cause->key, cause->text);
        put_json_string(output, cause->name);
        put(output, ", \"count\": %lu}", cause->count);
    }
    put(output, "\n  ],\n");
}

static void put_construct_key(struct output *output, unsigned row)
{
    put(output, "\"name\": ");
    put_json_string(output, construct_name(row));
}

static void put_priority_key(struct output *output, unsigned row)
{
    if (row == OVERFLOW_ROW)
        put(output, "\"priority\": null");
    else
        put(output, "\"priority\": %d", priority_of_row(row));
}

static void put_timings(struct output *output, const char *name, unsigned rows,
                        bool (*total)(unsigned, struct timings *), void (*put_key)(struct output *, unsigned))
{
    static const char *const keys[MEASURE_KINDS] = {"start_delay_ns", "run_ns", "response_ns"};
    static struct timings sum; // too large for a small stack
    int items = 0;
    put(output, "  \"%s\": [", name);
    for (unsigned row = 0; row < rows; row++) {
        if (!total(row, &sum))
            continue;
        begin_item(output, &items);
        put_key(output, row);
        put(output, ", \"count\": %lu, \"total_run_ns\": %lu", histogram_count(&sum.of[MEASURE_START_DELAY]),
            nanoseconds(sum.total_run));
        for (int kind = 0; kind < MEASURE_KINDS; kind++)
            put(output, ", \"%s\": {\"median\": %lu, \"p99\": %lu}", keys[kind],
                nanoseconds(histogram_percentile(&sum.of[kind], 50)),
                nanoseconds(histogram_percentile(&sum.of[kind], 99)));
        put(output, "}");
    }
    put(output, "\n  ],\n");
}

static void put_locks(struct output *output)
{
    int items = 0;
    put(output, "  \"locks\": [");
    for (unsigned row = 0; row < LOCK_ROWS; row++) {
        struct lock_waits sum;
        char name[LONGEST_LOCK_NAME];
        totals_lock(row, &sum);
        if (!sum.count)
            continue;
        begin_item(output, &items);
        put(output, "\"name\": ");
        put_json_string(output, lock_name(row, name, sizeof name));
        put(output, ", \"waits\": %lu, \"total_wait_ns\": %lu, \"longest_wait_ns\": %lu}", load_relaxed(&sum.count),
            nanoseconds(sum.total), nanoseconds(sum.longest));
    }
    put(output, "\n  ],\n");
}

static void put_threads(struct output *output)
{
    static const char *const hardware_keys[HARDWARE_KINDS] = {"cycles", "instructions"};
    int items = 0;
    put(output, "  \"threads\": [");
    FOR_EACH_RECORDER (recorder) {
        if (!recorder_has_run_tasks(recorder))
            continue;
        begin_item(output, &items);
        char name[LONGEST_THREAD_NAME];
        put(output, "\"thread\": %u, \"name\": \"%s\", ", recorder->number, recorder_name(recorder, name));
        put(output, "\"tasks\": %lu, \"user_ns\": %lu, \"runtime_ns\": %lu, \"idle_ns\": %lu",
            load_relaxed(&recorder->counts.counters[COUNTER_TASKS]), totals_thread_time(recorder, ACTIVITY_USER),
            totals_thread_time(recorder, ACTIVITY_RUNTIME), totals_thread_time(recorder, ACTIVITY_IDLE));
        for (int kind = 0; kind < HARDWARE_KINDS; kind++) {
            uint64_t count = hardware_read(&recorder->hardware[kind]);
            if (count)
                put(output, ", \"%s\": %lu", hardware_keys[kind], count);
        }
        put(output, "}");
    }
    put(output, "\n  ]\n");
}

void write_statistics(struct output *output)
{
    put_heading(output);
    put_counts(output);
    put_causes(output);
    put_timings(output, "constructs", CONSTRUCT_ROWS, totals_construct, put_construct_key);
    put_timings(output, "priorities", PRIORITY_ROWS, totals_priority, put_priority_key);
    put_locks(output);
    put_threads(output);
    put(output, "}\n");
}
