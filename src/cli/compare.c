// ulmt compare. One untimed run with statistics shows that libulmt was at work, and warms the caches; then the timed
// runs alternate, so that a drift in the machine's speed falls on every side.
#include "cli/command.h"
#include "cli/difference.h"
#include "cli/libomp.h"
#include "cli/subcommands.h"

#include <fnmatch.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

enum { LIBGOMP, ULMT, LIBOMP, MOST_SIDES, MOST_RUNS = 1000 };

struct side {
    const char *name;
    struct trial_plan plan;
    struct trial first;
    double times[MOST_RUNS], cpu_times[MOST_RUNS];
    const char *difference; // the first between one of its runs and the first run on libgomp
    bool has_failed;        // in any run, so its times mean nothing
    bool has_hung, has_crashed;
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
        fail("%s loads libulmt by itself, so it has no run on libgomp alone to compare with; link it without -lulmt",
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
    side->has_failed |= trial.timed_out || trial.status;
    side->has_hung |= trial.timed_out;
    side->has_crashed |= !trial.timed_out && !ran_to_its_end(&trial);
    if (!side->difference && (run || which != LIBGOMP))
        side->difference = difference_between(&sides[LIBGOMP].first, &trial);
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
    json_int_t preemptions = json_integer_value(json_object_get(statistics, "preemptions"));
    if (!statistics) {
        printf("libulmt left no statistics (%s)%s.\n", ending_of(&trial),
               ran_to_its_end(&trial) ? ": it did not take over (see `ulmt check`), or the program called _exit" : "");
    } else if (!json_is_true(json_object_get(statistics, "active"))) {
        printf("libulmt stood down: %s\n", clean_copy(json_string_value(json_object_get(statistics, "reason"))));
    } else if (!tasks && !json_integer_value(json_object_get(statistics, "regions"))) {
        puts("libulmt was loaded, but the program ran no parallel region or task.");
    } else {
        printf("libulmt was active: %lld task%s, %lld preemption%s.\n", tasks, plural((size_t)tasks), preemptions,
               plural((size_t)preemptions));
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
    if (sides[LIBGOMP].has_failed || sides[ULMT].has_failed)
        return;
    if (!comparison->was_active) {
        puts("These times say nothing about libulmt, which was not seen at work.");
        return;
    }
    printf("Speed-up with libulmt: %.2fx", medians[LIBGOMP] / medians[ULMT]);
    if (comparison->side_count > LIBOMP && !sides[LIBOMP].has_failed)
        printf(" against libgomp and %.2fx against libomp", medians[LIBOMP] / medians[ULMT]);
    printf(", over %d run%s each.\n", runs, plural((size_t)runs));
}

static void print_advice(const struct side *sides)
{
    if (sides[LIBGOMP].difference && !sides[LIBGOMP].has_failed)
        puts("To leave out such lines, as for timings, give --ignore=REGEX.");
    if (sides[ULMT].has_hung)
        puts("To see what it waits for, start it with `ulmt run` and ask `ulmt status PID`.");
    if (sides[ULMT].has_crashed && !sides[LIBGOMP].has_crashed)
        puts("To rule out libulmt's features, try --tied=strict, --nested=threads and --preempt=off in turn.");
}

// Every run ended as this one did, with the same output.
static int print_agreement(const struct trial *trial, size_t lines)
{
    if (!ran_to_its_end(trial)) {
        puts(trial->timed_out ? "No run ended in time." : "No run reached its end: each crashed, or could not start.");
        return STATUS_NO;
    }
    printf("%s%s.\n", lines ? "The output agrees" : "There is no output to compare; the exit statuses agree",
           trial->status ? format_text(", but every run failed with %s", ending_of(trial)) : "");
    return STATUS_YES;
}

static int print_verdict(const struct comparison *comparison)
{
    const struct side *sides = comparison->sides;
    size_t lines = count_compared_lines(&sides[LIBGOMP].first);
    bool differs = sides[LIBGOMP].difference;
    for (const struct side *side = sides + ULMT; side < sides + comparison->side_count; side++) {
        if (side->difference)
            printf("The output differs (< libgomp, > %s), first in %s\n", side->name, side->difference);
        differs |= side->difference != NULL;
    }
    if (sides[LIBGOMP].difference)
        printf("libgomp's runs differ among themselves, first in %s\n", sides[LIBGOMP].difference);
    int status = differs ? STATUS_NO : print_agreement(&sides[LIBGOMP].first, lines);
    print_advice(sides);
    return status;
}

// The word after a bare --libomp may be its file, another flag or the program.
static bool names_library(const char *word)
{
    return word && *word != '-' && fnmatch("lib*.so*", basename(word), 0) == 0;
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
        } else if ((!names_library(words[1]) && take_switch(&words, "--libomp")) ||
                   (value = take_flag(&words, "--libomp"))) {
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
        fail("cannot run %s: there is no such program%s", *words, note_on_taken_word);
    plan.program = words;
    return plan;
}

int command_compare(char **words)
{
    static struct comparison comparison = {
        .sides = {{.name = "libgomp"}, {.name = "libulmt"}, {.name = "libomp"}}, .side_count = ULMT + 1, .runs = 3};
    struct side *sides = comparison.sides;
    struct trial_plan plan = read_request(words, &comparison);
    check_outputs();
    allow_priorities();
    for (int which = 0; which < comparison.side_count; which++) {
        sides[which].plan = plan;
        sides[which].plan.runtime = sides[which].name;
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
