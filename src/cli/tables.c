// A statistics file as tables. Names stand last in a row, since they can be of any length.
#include "cli/tables.h"

#include "cli/command.h"
#include "cli/document.h"
#include "cli/readable.h"

#include <math.h>
#include <string.h>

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

const char *const measures[MEASURES] = {"start_delay_ns", "run_ns", "response_ns"};

struct duration_text time_at(const json_t *object, const char *key)
{
    return duration(figure_at(object, key));
}

const char *figure(double value, int decimals)
{
    return isfinite(value) ? format_text("%.*f", decimals, value) : "-";
}

const char *count_at(const json_t *object, const char *key)
{
    return figure(figure_at(object, key), 0);
}

// Without a span there is none, and the file has 0.
const char *parallelism_of(const json_t *statistics)
{
    return number_at(statistics, "parallelism") > 0 ? figure(number_at(statistics, "parallelism"), 2) : "-";
}

const char *remarks_on(const json_t *statistics)
{
    const char *signal = text_at(statistics, "signal");
    const char *ending = *signal ? format_text(", ended by %s", signal) : "";
    if (json_is_true(json_object_get(statistics, "active")))
        return clean_copy(ending);
    return clean_copy(format_text("%s: libulmt stood down: %s", ending, text_at(statistics, "reason")));
}

// Leaves out the zeros, but for the first few.
static void print_counts(const char *title, const json_t *counts, const struct meaning *meanings, size_t count,
                         size_t always)
{
    for (size_t i = 0; i < count; i++) {
        if (number_at(counts, meanings[i].key) == 0 && i >= always)
            continue;
        if (title)
            printf("\n%s\n", title);
        title = NULL;
        printf("%12s  %-15s %s\n", count_at(counts, meanings[i].key), meanings[i].key, meanings[i].text);
    }
}

static int by_falling_key(const void *left, const void *right, void *key)
{
    double a = number_at(*(json_t *const *)left, key), b = number_at(*(json_t *const *)right, key);
    return (a < b) - (a > b);
}

static int by_thread(const void *left, const void *right, void *key)
{
    int order = compare_thread_names(text_at(*(json_t *const *)left, "name"), text_at(*(json_t *const *)right, "name"));
    return order ? order : -by_falling_key(left, right, key);
}

// The list ends with NULL.
static json_t **rows_by(const json_t *array, int (*compare)(const void *, const void *, void *), const char *key)
{
    size_t count = json_array_size(array);
    json_t **rows = checked(calloc(count + 1, sizeof *rows));
    for (size_t i = 0; i < count; i++)
        rows[i] = json_array_get(array, i);
    qsort_r(rows, count, sizeof *rows, compare, (void *)key);
    return rows;
}

static json_t **sorted_rows(const json_t *array, const char *key)
{
    return rows_by(array, by_falling_key, key);
}

static void print_causes(json_t **rows)
{
    if (*rows)
        puts("\nCauses: what made a refusal, bound a task to its thread, or put a nested team on kernel threads");
    for (; *rows; rows++) {
        const char *name = text_at(*rows, "name"), *text = text_at(*rows, "text");
        printf("%12s  %-15s %s%s%s\n", count_at(*rows, "count"), clean_copy(text_at(*rows, "what")),
               readable_name(name), *name ? ": " : "", clean_copy(*text ? text : text_at(*rows, "reason")));
    }
}

// Returns whether there was a row.
static bool print_timings(const char *title, json_t **rows)
{
    if (!*rows)
        return false;
    bool is_merged = json_object_get(*rows, "imbalance");
    printf("\n%*s %19s %19s %19s\n%12s %9s%s %9s %9s %9s %9s %9s %9s  %s\n", is_merged ? 32 : 22, "", "start delay",
           "run time", "response time", "tasks", "total run", is_merged ? " imbalance" : "", "median", "p99", "median",
           "p99", "median", "p99", title);
    for (; *rows; rows++) {
        printf("%12s %9s", count_at(*rows, "count"), time_at(*rows, "total_run_ns").text);
        if (is_merged)
            printf(" %9s", figure(figure_at(*rows, "imbalance"), 2));
        for (size_t i = 0; i < COUNT_OF(measures); i++) {
            const json_t *measure = json_object_get(*rows, measures[i]);
            printf(" %9s %9s", time_at(measure, "median").text, time_at(measure, "p99").text);
        }
        if (json_is_integer(json_object_get(*rows, "priority")))
            printf("  %s\n", count_at(*rows, "priority"));
        else
            printf("  %s\n", *text_at(*rows, "name") ? readable_name(text_at(*rows, "name")) : "(others)");
    }
    return true;
}

static void print_threads(const json_t *threads)
{
    if (!json_array_size(threads))
        return;
    bool has_hardware = number_at(json_array_get(threads, 0), "cycles") > 0;
    printf("\n%12s %9s %9s %9s%s  thread\n", "tasks", "user", "runtime", "idle",
           has_hardware ? "         cycles   instructions" : "");
    for (json_t **rows = rows_by(threads, by_thread, "thread"); *rows; rows++) {
        const json_t *thread = *rows;
        printf("%12s %9s %9s %9s", count_at(thread, "tasks"), time_at(thread, "user_ns").text,
               time_at(thread, "runtime_ns").text, time_at(thread, "idle_ns").text);
        if (has_hardware)
            printf(" %14s %14s", count_at(thread, "cycles"), count_at(thread, "instructions"));
        printf("  %s\n", *text_at(thread, "name") ? clean_copy(text_at(thread, "name")) : count_at(thread, "thread"));
    }
    puts("User: in the program's code. Runtime: in libulmt. Idle: waiting for work or for a lock.");
}

static void print_locks(json_t **rows)
{
    if (*rows)
        printf("\n%12s %9s %9s  contended lock\n", "waits", "total", "longest");
    for (; *rows; rows++)
        printf("%12s %9s %9s  %s\n", count_at(*rows, "waits"), time_at(*rows, "total_wait_ns").text,
               time_at(*rows, "longest_wait_ns").text, readable_name(text_at(*rows, "name")));
}

void print_tables(const json_t *statistics)
{
    print_counts("Counts", statistics, counters, COUNT_OF(counters), 2);
    print_counts("Suspensions: why tasks stopped", json_object_get(statistics, "suspensions"), stops, COUNT_OF(stops),
                 0);
    print_counts("Refusals: why tasks were not switched out for more urgent ones",
                 json_object_get(statistics, "refusals"), refusals, COUNT_OF(refusals), 0);
    print_causes(sorted_rows(json_object_get(statistics, "causes"), "count"));
    bool any = print_timings("construct", sorted_rows(json_object_get(statistics, "constructs"), "total_run_ns"));
    if (print_timings("priority", sorted_rows(json_object_get(statistics, "priorities"), "priority")) || any)
        puts("Start delay: from ready to started. Run time: on a thread. Response time: from created to finished.");
    print_threads(json_object_get(statistics, "threads"));
    print_locks(sorted_rows(json_object_get(statistics, "locks"), "total_wait_ns"));
}

void print_statistics(const json_t *statistics)
{
    printf("%s, process %s, %s", clean_copy(text_at(statistics, "program")), count_at(statistics, "pid"),
           time_at(statistics, "elapsed_ns").text);
    if (json_is_true(json_object_get(statistics, "active")) && strcmp(text_at(statistics, "source"), "none") != 0)
        printf(", interrupt source %s", clean_copy(text_at(statistics, "source")));
    printf("%s\nWork %s, span %s, parallelism %s, peak stacks %s\n" WORDS_OF_WORK "\n", remarks_on(statistics),
           time_at(statistics, "work_ns").text, time_at(statistics, "span_ns").text, parallelism_of(statistics),
           count_at(statistics, "peak_stacks"));
    print_tables(statistics);
}
