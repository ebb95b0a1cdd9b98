// ulmt compare. One untimed run with statistics shows that libulmt was at work, and warms the caches; then the timed
// runs alternate, so that a drift in the machine's speed falls on both sides.
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/trial.h"

#include <jansson.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOCK, ULMT, SIDES, MOST_RUNS = 1000, LONGEST_SHOWN = 200 };

struct side {
    const char *name;
    struct trial first;
    double times[MOST_RUNS], cpu_times[MOST_RUNS];
    const char *difference; // the first between one of its runs and the first stock run
    bool timed_out;
};

static const char *ending_of(const struct trial *trial)
{
    if (trial->timed_out)
        return "timed out";
    if (WIFSIGNALED(trial->status))
        return format_text("killed by signal %d (%s)", WTERMSIG(trial->status), strsignal(WTERMSIG(trial->status)));
    return format_text("exit status %d", WEXITSTATUS(trial->status));
}

static const char *shown(const char *line, ssize_t length)
{
    return length < 0 ? "(end of output)" : clean_copy(format_text("%.*s", (int)strcspn(line, "\n"), line));
}

// Returns NULL if there is none.
static const char *difference_in_output(FILE *expected, FILE *got)
{
    static char *lines[2];
    static size_t sizes[2];
    rewind(expected);
    rewind(got);
    for (size_t number = 1;; number++) {
        ssize_t lengths[] = {getline(&lines[0], &sizes[0], expected), getline(&lines[1], &sizes[1], got)};
        if (lengths[0] < 0 && lengths[1] < 0)
            return NULL;
        if (lengths[0] != lengths[1] || memcmp(lines[0], lines[1], (size_t)lengths[0]) != 0)
            return format_text("line %zu\n  < %.*s\n  > %.*s", number, LONGEST_SHOWN, shown(lines[0], lengths[0]),
                               LONGEST_SHOWN, shown(lines[1], lengths[1]));
    }
}

static const char *difference_between(const struct trial *expected, const struct trial *got)
{
    if (expected->status != got->status || expected->timed_out != got->timed_out)
        return format_text("the ending\n  < %s\n  > %s", ending_of(expected), ending_of(got));
    return difference_in_output(expected->output, got->output);
}

// The program inherits no descriptor of ours, so it gets a name.
static const char *name_of_scratch(FILE *file)
{
    return format_text("/proc/%d/fd/%d", getpid(), fileno(file));
}

// Only libulmt would answer the request for statistics, so asking costs a stock run nothing.
static struct trial run_stock_trial(struct trial_plan plan)
{
    static FILE *statistics;
    if (!statistics)
        statistics = scratch_file();
    plan.statistics = name_of_scratch(statistics);
    struct trial trial = run_trial(plan);
    rewind(statistics);
    if (fgetc(statistics) != EOF)
        fail("%s loads libulmt by itself, so it has no stock run to compare with; link it without -lulmt",
             plan.program[0]);
    return trial;
}

static void run_side(struct side *sides, int which, int run, struct trial_plan plan)
{
    struct side *side = &sides[which];
    plan.with_libulmt = which == ULMT;
    struct trial trial = plan.with_libulmt ? run_trial(plan) : run_stock_trial(plan);
    side->times[run] = trial.nanoseconds;
    side->cpu_times[run] = trial.cpu_nanoseconds;
    side->timed_out |= trial.timed_out;
    if (!side->difference && (run || which != STOCK))
        side->difference = difference_between(&sides[STOCK].first, &trial);
    if (run)
        (void)fclose(trial.output);
    else
        side->first = trial;
}

static void describe_activity(struct trial_plan plan)
{
    FILE *file = scratch_file();
    plan.with_libulmt = true;
    plan.statistics = name_of_scratch(file);
    struct trial trial = run_trial(plan);
    json_t *statistics = json_loadf(file, 0, NULL);
    if (!statistics)
        printf("libulmt left no statistics (%s): `ulmt check` tells whether it can take over.\n", ending_of(&trial));
    else if (!json_is_true(json_object_get(statistics, "active")))
        printf("libulmt stood down: %s\n", clean_copy(json_string_value(json_object_get(statistics, "reason"))));
    else
        printf("libulmt was active: %lld tasks, %lld preemptions.\n",
               json_integer_value(json_object_get(statistics, "tasks")),
               json_integer_value(json_object_get(statistics, "preemptions")));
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

static void print_times(struct side *sides, int runs)
{
    double medians[SIDES];
    printf("\n%-8s %10s %10s %10s %10s  %s\n", "", "median", "fastest", "slowest", "CPU", "ending");
    for (int which = 0; which < SIDES; which++) {
        struct side *side = &sides[which];
        medians[which] = median(side->times, runs);
        printf("%-8s %10s %10s %10s %10s  %s\n", side->name, duration(medians[which]).text,
               duration(side->times[0]).text, duration(side->times[runs - 1]).text,
               duration(median(side->cpu_times, runs)).text, ending_of(&side->first));
    }
    putchar('\n');
    if (!sides[STOCK].timed_out && !sides[ULMT].timed_out)
        printf("Speed-up with libulmt: %.2fx, over %d run%s each.\n", medians[STOCK] / medians[ULMT], runs,
               runs > 1 ? "s" : "");
}

static int print_verdict(const struct side *sides)
{
    if (sides[ULMT].difference)
        printf("The output differs (< stock, > libulmt), first in %s\n", sides[ULMT].difference);
    if (sides[STOCK].difference)
        printf("The stock runs differ among themselves, first in %s\n", sides[STOCK].difference);
    if (sides[ULMT].difference || sides[STOCK].difference)
        return STATUS_NO;
    puts(sides[ULMT].timed_out ? "No run ended in time." : "The output agrees.");
    return sides[ULMT].timed_out ? STATUS_NO : STATUS_YES;
}

int command_compare(char **words)
{
    static struct side sides[SIDES] = {{.name = "stock"}, {.name = "libulmt"}};
    struct trial_plan plan = {0};
    int runs = 3;
    for (const char *value;;) {
        if ((value = take_flag(&words, "--runs")))
            runs = (int)number_for_flag("--runs", value, 1, MOST_RUNS);
        else if ((value = take_flag(&words, "--timeout")))
            plan.timeout_seconds = number_for_flag("--timeout", value, 0.001, 1e6);
        else if (!take_option_flag(&words))
            break;
    }
    end_flags(&words);
    if (!*words)
        fail("expected a program: ulmt compare [OPTIONS] -- PROGRAM [ARGUMENTS]");
    if (!find_program(*words))
        fail("cannot run %s: there is no such program", *words);
    check_outputs();
    plan.program = words;
    allow_priorities();
    describe_activity(plan);
    for (int run = 0; run < runs; run++)
        for (int which = 0; which < SIDES; which++)
            run_side(sides, which, run, plan);
    print_times(sides, runs);
    return print_verdict(sides);
}
