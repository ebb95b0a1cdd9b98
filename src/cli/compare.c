// ulmt compare. One untimed run with statistics shows that libulmt was at work, and warms the caches; then the timed
// runs alternate, so that a drift in the machine's speed falls on every side.
#include "cli/command.h"
#include "cli/difference.h"
#include "cli/libomp.h"
#include "cli/subcommands.h"

#include <jansson.h>
#include <string.h>
#include <unistd.h>

enum { STOCK, ULMT, LIBOMP, MOST_SIDES, MOST_RUNS = 1000 };

struct side {
    const char *name;
    struct trial_plan plan;
    struct trial first;
    double times[MOST_RUNS], cpu_times[MOST_RUNS];
    const char *difference; // the first between one of its runs and the first stock run
    bool was_cut_short;     // a run timed out, or ended unlike the first stock run, so its time means nothing
};

struct comparison {
    struct side sides[MOST_SIDES];
    int side_count, runs;
    const char *libomp_file;
    bool was_active;
};

static struct trial run_with_statistics(struct trial_plan plan, FILE *statistics)
{
    plan.variable = "ULMT_STATS";
    plan.value = format_text("/proc/%d/fd/%d", getpid(), fileno(statistics)); // the program inherits no descriptor
    return run_trial(plan);
}

// Only libulmt would answer the request for statistics, so asking costs the other runtimes nothing.
static struct trial run_without_libulmt(struct trial_plan plan)
{
    FILE *statistics = scratch_file();
    struct trial trial = run_with_statistics(plan, statistics);
    if (fgetc(statistics) != EOF)
        fail("%s loads libulmt by itself, so it has no stock run to compare with; link it without -lulmt",
             plan.program[0]);
    (void)fclose(statistics);
    return trial;
}

static void run_side(struct side *sides, int which, int run)
{
    struct side *side = &sides[which];
    struct trial trial = which == ULMT ? run_trial(side->plan) : run_without_libulmt(side->plan);
    if (!run)
        side->first = trial;
    side->times[run] = trial.nanoseconds;
    side->cpu_times[run] = trial.cpu_nanoseconds;
    side->was_cut_short |= trial.timed_out || !end_alike(&sides[STOCK].first, &trial);
    if (!side->difference && (run || which != STOCK))
        side->difference = difference_between(&sides[STOCK].first, &trial);
    if (run)
        (void)fclose(trial.output);
}

// Returns whether libulmt ran anything.
static bool describe_activity(struct trial_plan plan)
{
    FILE *file = scratch_file();
    struct trial trial = run_with_statistics(plan, file);
    json_t *statistics = json_loadf(file, 0, NULL);
    json_int_t tasks = json_integer_value(json_object_get(statistics, "tasks"));
    if (!statistics) {
        printf("libulmt left no statistics (%s): `ulmt check` tells whether it can take over.\n", ending_of(&trial));
    } else if (!json_is_true(json_object_get(statistics, "active"))) {
        printf("libulmt stood down: %s\n", clean_copy(json_string_value(json_object_get(statistics, "reason"))));
    } else if (!tasks && !json_integer_value(json_object_get(statistics, "regions"))) {
        puts("libulmt was loaded, but the program ran no parallel region or task.");
    } else {
        printf("libulmt was active: %lld tasks, %lld preemptions.\n", tasks,
               json_integer_value(json_object_get(statistics, "preemptions")));
        return true;
    }
    return false;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// Sorts the values.
static double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void print_times(struct comparison *comparison)
{
    struct side *sides = comparison->sides;
    int runs = comparison->runs;
    double medians[MOST_SIDES] = {0};
    printf("\n%-8s %10s %10s %10s %10s  %s\n", "", "median", "fastest", "slowest", "CPU", "ending");
    for (int which = 0; which < comparison->side_count; which++) {
        struct side *side = &sides[which];
        medians[which] = median(side->times, runs);
        printf("%-8s %10s %10s %10s %10s  %s\n", side->name, duration(medians[which]).text,
               duration(side->times[0]).text, duration(side->times[runs - 1]).text,
               duration(median(side->cpu_times, runs)).text, ending_of(&side->first));
    }
    putchar('\n');
    if (sides[STOCK].was_cut_short || sides[ULMT].was_cut_short)
        return;
    if (!comparison->was_active) {
        puts("These times say nothing about libulmt, which was not seen at work.");
        return;
    }
    printf("Speed-up with libulmt: %.2fx", medians[STOCK] / medians[ULMT]);
    if (comparison->side_count > LIBOMP && !sides[LIBOMP].was_cut_short)
        printf(" against stock and %.2fx against libomp", medians[LIBOMP] / medians[ULMT]);
    printf(", over %d run%s each.\n", runs, plural((size_t)runs));
}

static int print_verdict(const struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    const char *ignored = describe_ignored(&sides[STOCK].first);
    if (ignored)
        puts(ignored);
    bool differs = sides[STOCK].difference;
    for (const struct side *side = sides + ULMT; side < sides + comparison->side_count; side++) {
        if (side->difference)
            printf("The output differs (< stock, > %s), first in %s\n", side->name, side->difference);
        differs |= side->difference != NULL;
    }
    if (sides[STOCK].difference)
        printf("The stock runs differ among themselves, first in %s\n", sides[STOCK].difference);
    if (sides[STOCK].difference && !sides[STOCK].was_cut_short)
        puts("To leave out such lines, as for timings, give --ignore=REGEX.");
    if (differs)
        return STATUS_NO;
    puts(sides[STOCK].first.timed_out ? "No run ended in time." : "The output agrees.");
    return sides[STOCK].first.timed_out ? STATUS_NO : STATUS_YES;
}

// Returns what the plans of all sides share.
static struct trial_plan read_request(char **words, struct comparison *comparison)
{
    struct trial_plan plan = {0};
    for (const char *value; *words;) {
        if ((value = take_flag(&words, "--runs"))) {
            comparison->runs = (int)number_for_flag("--runs", value, 1, MOST_RUNS);
        } else if ((value = take_flag(&words, "--timeout"))) {
            plan.timeout_seconds = number_for_flag("--timeout", value, 0.001, 1e6);
        } else if ((value = take_flag(&words, "--ignore"))) {
            ignore_lines(value);
        } else if (take_switch(&words, "--libomp") || (value = take_flag(&words, "--libomp"))) {
            comparison->side_count = LIBOMP + 1;
            // dlopen would not look for a bare name in this directory.
            comparison->libomp_file =
                value && *value ? format_text("%s%s", strchr(value, '/') ? "" : "./", value) : NULL;
        } else if (!take_option_flag(&words)) {
            break;
        }
    }
    end_flags(&words);
    if (!*words)
        fail("expected a program: ulmt compare [OPTIONS] -- PROGRAM [ARGUMENTS]");
    if (!find_program(*words))
        fail("cannot run %s: there is no such program", *words);
    plan.program = words;
    return plan;
}

int command_compare(char **words)
{
    static struct comparison comparison = {
        .sides = {{.name = "stock"}, {.name = "libulmt"}, {.name = "libomp"}}, .side_count = ULMT + 1, .runs = 3};
    struct side *sides = comparison.sides;
    struct trial_plan plan = read_request(words, &comparison);
    check_outputs();
    allow_priorities();
    for (int which = 0; which < comparison.side_count; which++) {
        sides[which].plan = plan;
        sides[which].plan.loading = loading_for(which == ULMT, plan.program[0]);
    }
    if (comparison.side_count > LIBOMP)
        printf("libomp was active: %s\n", clean_copy(move_to_libomp(&sides[LIBOMP].plan, comparison.libomp_file)));
    comparison.was_active = describe_activity(sides[ULMT].plan);
    for (int run = 0; run < comparison.runs; run++)
        for (int which = 0; which < comparison.side_count; which++)
            run_side(sides, which, run);
    print_times(&comparison);
    return print_verdict(&comparison);
}
