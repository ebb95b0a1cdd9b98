// The statistics of several processes, such as the ranks of an MPI job: a row for each, to show which is out of line,
// and then the usual tables for a document that holds their sums.
#include "cli/document.h"
#include "cli/tables.h"

#include <math.h>
#include <string.h>

// An unknown figure leaves the total as it is.
static void add(json_t *total, const json_t *part, const char *key)
{
    if (!isnan(figure_at(part, key)))
        json_object_set_new(total, key, json_real(number_at(total, key) + number_at(part, key)));
}

static void keep_highest(json_t *total, const json_t *part, const char *key)
{
    if (!isnan(figure_at(part, key)))
        json_object_set_new(total, key, json_real(fmax(figure_at(total, key), number_at(part, key))));
}

// Makes it if it is missing.
static json_t *object_at(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static void add_all(json_t *total, json_t *part)
{
    for (void *member = json_object_iter(part); member; member = json_object_iter_next(part, member))
        add(total, part, json_object_iter_key(member));
}

// Rows of one table are the same if they agree in these members.
static json_t *row_like(json_t *rows_by_identity, const json_t *row)
{
    static const char *const keys[] = {"name", "priority", "what", "reason", "text"};
    json_t *identity = json_object();
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_object_get(row, keys[i]))
            json_object_set(identity, keys[i], json_object_get(row, keys[i]));
    char *text = checked(json_dumps(identity, JSON_SORT_KEYS));
    if (!json_object_get(rows_by_identity, text))
        json_object_set(rows_by_identity, text, identity);
    json_t *found = json_object_get(rows_by_identity, text);
    json_decref(identity);
    free(text);
    return found;
}

// Percentiles cannot be added up. The highest is an upper bound for the whole job's.
static void add_row(json_t *total, const json_t *row)
{
    static const char *const summed[] = {"count", "total_run_ns", "waits", "total_wait_ns"};
    for (size_t i = 0; i < COUNT_OF(summed); i++)
        add(total, row, summed[i]);
    keep_highest(total, row, "longest_wait_ns");
    for (size_t i = 0; i < MEASURES; i++) {
        keep_highest(object_at(total, measures[i]), json_object_get(row, measures[i]), "median");
        keep_highest(object_at(total, measures[i]), json_object_get(row, measures[i]), "p99");
    }
}

static json_t *merged_table(const struct statistics *ranks, size_t count, const char *table)
{
    json_t *totals = json_object(), *merged = json_array(), *row;
    for (const struct statistics *rank = ranks; rank < ranks + count; rank++) {
        const json_t *rows = json_object_get(rank->document, table);
        json_t *own = json_object(); // two constructs of one process may have the same name
        for (size_t i = 0; (row = json_array_get(rows, i)); i++) {
            json_t *total = row_like(totals, row), *own_total = row_like(own, row);
            add_row(total, row);
            add(own_total, row, "total_run_ns");
            keep_highest(object_at(total, "busiest"), own_total, "total_run_ns");
        }
        json_decref(own);
    }
    for (void *member = json_object_iter(totals); member; member = json_object_iter_next(totals, member)) {
        row = json_object_iter_value(member);
        double mean = number_at(row, "total_run_ns") / (double)count;
        json_t *imbalance = json_real(figure_at(object_at(row, "busiest"), "total_run_ns") / mean); // NULL for NaN
        json_object_set_new(row, "imbalance", imbalance ? imbalance : json_null());
        json_array_append(merged, row);
    }
    return merged;
}

static json_t *merged_statistics(const struct statistics *ranks, size_t count)
{
    static const char *const groups[] = {"suspensions", "refusals"};
    static const char *const tables[] = {"causes", "constructs", "priorities", "locks"};
    json_t *total = json_object();
    for (const struct statistics *rank = ranks; rank < ranks + count; rank++)
        add_all(total, rank->document);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const struct statistics *rank = ranks; rank < ranks + count; rank++)
            add_all(object_at(total, groups[i]), json_object_get(rank->document, groups[i]));
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        json_object_set_new(total, tables[i], merged_table(ranks, count, tables[i]));
    return total;
}

static void print_rank(const struct statistics *rank)
{
    const json_t *statistics = rank->document, *threads = json_object_get(statistics, "threads");
    json_t *sums = json_object();
    for (size_t i = 0; i < json_array_size(threads); i++)
        add_all(sums, json_array_get(threads, i));
    double idle = figure_at(sums, "idle_ns"), all = idle + figure_at(sums, "user_ns") + figure_at(sums, "runtime_ns");
    printf("%12s %9s %9s %9s %11s %7zu %6s %11s  %s%s\n", count_at(statistics, "tasks"),
           time_at(statistics, "elapsed_ns").text, time_at(statistics, "work_ns").text,
           time_at(statistics, "span_ns").text, parallelism_of(statistics), json_array_size(threads),
           figure(100 * idle / all, 0), count_at(statistics, "preemptions"), rank->file, remarks_on(statistics));
}

void print_ranks(const struct statistics *ranks, size_t count)
{
    const json_t *total = merged_statistics(ranks, count);
    const struct statistics *busiest = ranks;
    const char *program = text_at(ranks->document, "program");
    for (const struct statistics *rank = ranks; rank < ranks + count; rank++) {
        if (number_at(rank->document, "work_ns") > number_at(busiest->document, "work_ns"))
            busiest = rank;
        if (strcmp(text_at(rank->document, "program"), program) != 0)
            program = "several programs";
    }
    double imbalance = figure_at(busiest->document, "work_ns") / figure_at(total, "work_ns") * (double)count;
    printf("%s, %zu processes\nWork %s in all, imbalance %s, most in %s\n" WORDS_OF_WORK
           "\nImbalance: the busiest process over the mean.\n",
           clean_copy(program), count, time_at(total, "work_ns").text, figure(imbalance, 2), busiest->file);
    printf("\n%12s %9s %9s %9s %11s %7s %6s %11s  file\n", "tasks", "elapsed", "work", "span", "parallelism", "threads",
           "idle %", "preemptions");
    for (size_t i = 0; i < count; i++)
        print_rank(&ranks[i]);
    puts("\nBelow are sums over all processes; each median and p99 is the highest that any has.");
    print_tables(total);
}
