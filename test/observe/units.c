#include "base/options.h"
#include "preempt/object_rules.h"
#include "trace/hardware.h"
#include "trace/histogram.h"
#include "trace/rows.h"
#include "trace/text.h"

#include <criterion/criterion.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

Test(histogram, any_value_comes_back_within_the_stated_error)
{
    static struct histogram histogram;
    for (uint64_t value = 0; value >> HISTOGRAM_RANGE_BITS == 0; value += 1 + value / 97) {
        tally *count = &histogram.counts[histogram_bucket(value)];
        *count = 1;
        uint64_t found = histogram_percentile(&histogram, 50);
        cr_assert((found > value ? found - value : value - found) * 32 <= value, "%lu became %lu", value, found);
        *count = 0;
    }
    cr_assert_eq(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

Test(histogram, percentiles_go_by_nearest_rank)
{
    static struct histogram low, high;
    cr_assert_eq(histogram_percentile(&low, 99), 0);
    low.counts[histogram_bucket(3)] = 50;
    high.counts[histogram_bucket(9)] = 49;
    high.counts[histogram_bucket(20)] = 1;
    histogram_merge(&low, &high);
    cr_assert_eq(histogram_count(&low), 100);
    cr_assert_eq(histogram_percentile(&low, 50), 3);
    cr_assert_eq(histogram_percentile(&low, 99), 9);
    cr_assert_eq(histogram_percentile(&low, 100), 20);
}

Test(rows, keys_keep_their_rows_and_the_excess_shares_one)
{
    int own_rows = 0;
    for (int priority = 0; priority < 4 * PRIORITY_ROWS; priority++) {
        unsigned row = priority_row(priority);
        cr_assert_eq(priority_row(priority), row);
        cr_assert(row == OVERFLOW_ROW ? priority >= PRIORITY_ROWS / 2 : priority_of_row(row) == priority);
        own_rows += row != OVERFLOW_ROW;
    }
    cr_assert_lt(own_rows, PRIORITY_ROWS);
}

Test(text, only_printable_utf8_survives)
{
    static const char *const cases[][2] = {
        {"a<\"\\>", "a<\"\\>"},      {"caf\xc3\xa9 \xf0\x9f\x99\x82", "caf\xc3\xa9 \xf0\x9f\x99\x82"},
        {"a\n\x1b[m\x7f", "a??[m?"}, {"\xc2\x9b", "??"},
        {"cut\xe2\x82", "cut??"},    {"\xc0\xaf\xff", "???"},
        {"\xed\xa0\x80", "???"},     {"\xef\xbf\xbf", "???"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[32];
        (void)snprintf(text, sizeof text, "%s", cases[i][0]);
        cr_assert_str_eq(text_clean(text), cases[i][1]);
    }
}

// A software event stands in for the hardware's, which most virtual machines lack.
Test(hardware, counts_and_leaves_a_reused_descriptor_alone)
{
    struct hardware_counter counter = {0};
    hardware_open(&counter, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
    if (!counter.id)
        cr_skip_test("perf events are not allowed here");
    cr_assert_gt(hardware_read(&counter), 0);
    int ends[2];
    char text[8];
    cr_assert(pipe(ends) == 0 && write(ends[1], "program", sizeof text) == sizeof text && close(ends[1]) == 0);
    cr_assert_eq(dup2(ends[0], counter.file), counter.file);
    hardware_close(&counter);
    cr_assert_eq(read(counter.file, text, sizeof text), sizeof text);
}

static bool accepts(const char *variable, const char *value)
{
    const struct option_entry *entry = option_table;
    while (strcmp(entry->variable, variable) != 0)
        entry++;
    return option_parse(entry, value, &options);
}

Test(options, good_values_are_stored)
{
    cr_assert(accepts("ULMT_PREEMPT", "Off") && options.preempt == PREEMPT_OFF);
    cr_assert(accepts("ULMT_PREEMPT", "ibs") && options.preempt == PREEMPT_IBS);
    cr_assert(accepts("ULMT_TICK_US", "25") && options.tick_us == 25);
    cr_assert(accepts("ULMT_GANG", "no") && !options.gang);
    cr_assert(accepts("ULMT_STATS", "0") && !options.stats);
    cr_assert(accepts("ULMT_SIGNAL", "SIGUSR2") && options.signal == SIGUSR2);
    cr_assert(accepts("ULMT_SIGNAL", "10") && options.signal == SIGUSR1);
    cr_assert(accepts("ULMT_SIGNAL", "rtmin+3") && options.signal == SIGRTMIN + 3);
    cr_assert(accepts("ULMT_SIGNAL", "SIGRTMAX-1") && options.signal == SIGRTMAX - 1);
}

Test(options, case_and_surrounding_spaces_do_not_matter)
{
    cr_assert(accepts("ULMT_TIED", " STRICT\r") && options.tied == TIED_STRICT);
    cr_assert(accepts("ULMT_TICK_US", "\t50 \r\n") && options.tick_us == 50);
    cr_assert(accepts("ULMT_SIGNAL", " sigWinch ") && options.signal == SIGWINCH);
    cr_assert(accepts("ULMT_SIGNAL", "RtMin+1\r") && options.signal == SIGRTMIN + 1);
    cr_assert(accepts("ULMT_TRACE", " My Trace.json\r") && strcmp(options.trace, "My Trace.json") == 0);
}

Test(options, a_blank_value_is_the_default)
{
    cr_assert(accepts("ULMT_TICK_US", "50") && accepts("ULMT_TICK_US", " ") && options.tick_us == 100);
    cr_assert(accepts("ULMT_TRACE", "file") && accepts("ULMT_TRACE", "\r") && !options.trace);
}

static const char *const words_for_yes[] = {"1", "true", "on", "yes", " 1\r", "TRUE", "On ", "\tYes"};
static const char *const words_for_no[] = {"0", "false", "off", "no", " 0\r", "FALSE", "Off ", "\tNo"};

Test(options, every_yes_and_every_no_mean_the_same)
{
    for (size_t i = 0; i < COUNT_OF(words_for_yes); i++) {
        const char *yes = words_for_yes[i], *no = words_for_no[i];
#define CHECK_BOTH(variable, if_yes, if_no)                                                                            \
    cr_assert(accepts(variable, yes) && (if_yes) && accepts(variable, no) && (if_no), "%s: %s, %s", variable, yes, no)
        CHECK_BOTH("ULMT_PREEMPT", options.preempt == PREEMPT_AUTO, options.preempt == PREEMPT_OFF);
        CHECK_BOTH("ULMT_PROMOTE", options.promote == 1, options.promote == 0);
        CHECK_BOTH("ULMT_NESTED", options.nested == NESTED_MICRO, options.nested == NESTED_THREADS);
        CHECK_BOTH("ULMT_NESTED_BIND", options.nested_bind == NESTED_BIND_INHERIT,
                   options.nested_bind == NESTED_BIND_UNSET);
        CHECK_BOTH("ULMT_GANG", options.gang, !options.gang);
        CHECK_BOTH("ULMT_QUIET", options.quiet, !options.quiet);
        CHECK_BOTH("ULMT_STATS", option_is_yes(options.stats), !options.stats);
        CHECK_BOTH("ULMT_TRACE", option_is_yes(options.trace), !options.trace);
        CHECK_BOTH("ULMT_GRAPH", option_is_yes(options.graph), !options.graph);
        cr_assert(accepts("ULMT_TRUST", "app") && accepts("ULMT_TRUST", no) && !options.trust);
        cr_assert_not(accepts("ULMT_TRUST", yes) || accepts("ULMT_TIED", yes) || accepts("ULMT_TIED", no));
        cr_assert_not(accepts("ULMT_SIGNAL", yes) || accepts("ULMT_TICK_US", yes) || accepts("ULMT_RECORD_MB", no));
    }
}

Test(trust, case_matters_only_in_names_and_spaces_only_inside_them)
{
    cr_assert(object_is_trusted("/bin/app", "ALL") && object_is_trusted("/bin/app", "other, All ,more"));
    cr_assert(object_is_trusted("/bin/app", "app , other") && object_is_trusted("/bin/app", "other,\tapp\r"));
    cr_assert(object_is_trusted("/bin/my app", "other, my app "));
    cr_assert_not(object_is_trusted("/bin/app", "APP") || object_is_trusted("/bin/app", "my app"));
    cr_assert_not(object_is_trusted("/bin/app", " , ,") || object_is_trusted("/bin/app", "./all"));
}

Test(options, bad_values_change_nothing)
{
    static const char *const cases[][2] = {
        {"ULMT_PREEMPT", "sig"},  {"ULMT_PREEMPT", "auto|signal"}, {"ULMT_TICK_US", "24"},
        {"ULMT_TICK_US", "1001"}, {"ULMT_TICK_US", "50us"},        {"ULMT_TICK_US", "99999999999999999999"},
        {"ULMT_GANG", "2"},       {"ULMT_SIGNAL", "KILL"},         {"ULMT_SIGNAL", "11"},
        {"ULMT_SIGNAL", "32"},    {"ULMT_SIGNAL", "RTMIN-1"},      {"ULMT_SIGNAL", "RTMIN+99"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_not(accepts(cases[i][0], cases[i][1]), "%s=%s", cases[i][0], cases[i][1]);
    cr_assert(options.preempt == PREEMPT_AUTO && options.tick_us == 100 && !options.gang && options.signal == SIGURG);
}
