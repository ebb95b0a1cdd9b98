// A statistics file as tables. Names stand last in a row, since they can be of any length.
#include "cli/command.h"
#include "cli/document.h"
#include "cli/report.h"

#include <stdio.h>

struct meaning {
    const char *key, *text;
};

#define COUNTER(name, key, text) {key, text},
#define REFUSAL COUNTER
#define STOP COUNTER
static const struct meaning counters[] = {
#include "trace/counters.def"
};
static const struct meaning refusals[] = {
#include "trace/refusals.def"
};
static const struct meaning stops[] = {
#include "trace/stops.def"
};

static struct duration_text time_at(const json_t *object, const char *key)
{
    return duration(number_at(object, key));
}

static void print_heading(const json_t *statistics)
{
    printf("%s, process %.0f, %s", clean_copy(text_at(statistics, "program")), number_at(statistics, "pid"),
           time_at(statistics, "elapsed_ns").text);
    if (json_is_true(json_object_get(statistics, "active")))
        printf(", interrupt source %s\n", clean_copy(text_at(statistics, "source")));
    else
        printf(": libulmt stood down: %s\n", clean_copy(text_at(statistics, "reason")));
    printf("Work %s, span %s, parallelism %.2f, peak stacks %.0f\n", time_at(statistics, "work_ns").text,
           time_at(statistics, "span_ns").text, number_at(statistics, "parallelism"),
           number_at(statistics, "peak_stacks"));
}

// Leaves out the zeros, but for the first few.
static void print_counts(const char *title, const json_t *counts, const struct meaning *meanings, size_t count,
                         size_t always)
{
    for (size_t i = 0; i < count; i++) {
        double value = number_at(counts, meanings[i].key);
        if (value == 0 && i >= always)
            continue;
        if (title)
            printf("\n%s\n", title);
        title = NULL;
        printf("%12.0f  %-15s %s\n", value, meanings[i].key, meanings[i].text);
    }
}

static int by_falling_key(const void *left, const void *right, void *key)
{
    double a = number_at(*(json_t *const *)left, key), b = number_at(*(json_t *const *)right, key);
    return (a < b) - (a > b);
}

// The list ends with NULL.
static json_t **sorted_rows(const json_t *array, const char *key)
{
    size_t count = json_array_size(array);
    json_t **rows = checked(calloc(count + 1, sizeof *rows));
    for (size_t i = 0; i < count; i++)
        rows[i] = json_array_get(array, i);
    qsort_r(rows, count, sizeof *rows, by_falling_key, (void *)key);
    return rows;
}

static void print_timings(const char *title, json_t **rows)
{
    static const char *const measures[] = {"start_delay_ns", "run_ns", "response_ns"};
    if (*rows)
        printf("\n%22s %19s %19s %19s\n%12s %9s %9s %9s %9s %9s %9s %9s  %s\n", "", "start delay", "run time",
               "response time", "tasks", "total run", "median", "p99", "median", "p99", "median", "p99", title);
    for (; *rows; rows++) {
        printf("%12.0f %9s", number_at(*rows, "count"), time_at(*rows, "total_run_ns").text);
        for (size_t i = 0; i < COUNT_OF(measures); i++) {
            const json_t *measure = json_object_get(*rows, measures[i]);
            printf(" %9s %9s", time_at(measure, "median").text, time_at(measure, "p99").text);
        }
        if (json_is_integer(json_object_get(*rows, "priority")))
            printf("  %.0f\n", number_at(*rows, "priority"));
        else
            printf("  %s\n", *text_at(*rows, "name") ? clean_copy(text_at(*rows, "name")) : "(others)");
    }
}

static void print_threads(const json_t *threads)
{
    if (!json_array_size(threads))
        return;
    bool has_hardware = number_at(json_array_get(threads, 0), "cycles") > 0;
    printf("\n%12s %9s %9s %9s%s  thread\n", "tasks", "user", "runtime", "idle",
           has_hardware ? "         cycles   instructions" : "");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *thread = json_array_get(threads, i);
        printf("%12.0f %9s %9s %9s", number_at(thread, "tasks"), time_at(thread, "user_ns").text,
               time_at(thread, "runtime_ns").text, time_at(thread, "idle_ns").text);
        if (has_hardware)
            printf(" %14.0f %14.0f", number_at(thread, "cycles"), number_at(thread, "instructions"));
        printf("  %.0f\n", number_at(thread, "thread"));
    }
}

static void print_locks(json_t **rows)
{
    if (*rows)
        printf("\n%12s %9s %9s  contended lock\n", "waits", "total", "longest");
    for (; *rows; rows++)
        printf("%12.0f %9s %9s  %s\n", number_at(*rows, "waits"), time_at(*rows, "total_wait_ns").text,
               time_at(*rows, "longest_wait_ns").text, clean_copy(text_at(*rows, "name")));
}

void print_statistics(json_t *statistics)
{
    print_heading(statistics);
    print_counts("Counts", statistics, counters, COUNT_OF(counters), 2);
    print_counts("Suspensions: a task stopped, as it", json_object_get(statistics, "suspensions"), stops,
                 COUNT_OF(stops), 0);
    print_counts("Refusals: a task was not switched out, as", json_object_get(statistics, "refusals"), refusals,
                 COUNT_OF(refusals), 0);
    print_timings("construct", sorted_rows(json_object_get(statistics, "constructs"), "total_run_ns"));
    print_timings("priority", sorted_rows(json_object_get(statistics, "priorities"), "priority"));
    print_threads(json_object_get(statistics, "threads"));
    print_locks(sorted_rows(json_object_get(statistics, "locks"), "total_wait_ns"));
}
