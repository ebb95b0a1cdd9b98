// The start and the end of recording.
#include "trace/process.h"

#include "base/options.h"
#include "trace/ending.h"
#include "trace/history.h"
#include "trace/symbols.h"
#include "trace/text.h"
#include "trace/totals.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

bool tracing;
struct run_facts run_facts = {.source = "none"};

static uint64_t began_nanoseconds;
static pid_t recording_process;
static bool forked;

static uint64_t monotonic_nanoseconds(void)
{
    struct timespec now = {0};
    system_call(SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now, 0, 0);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// Reads both clocks at one moment: of a few tries, the one that was least disturbed.
static uint64_t read_clocks(uint64_t *ticks)
{
    uint64_t result = 0, least_gap = UINT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        uint64_t before = trace_clock(), time = monotonic_nanoseconds(), gap = trace_clock() - before;
        if (gap <= least_gap) {
            least_gap = gap;
            *ticks = before + gap / 2;
            result = time;
        }
    }
    return result;
}

static void begin_recording(void)
{
    recording_process = getpid();
    if (options.trace || options.graph)
        events_start();
    began_nanoseconds = read_clocks(&run_facts.began);
}

static bool wants_summary(void)
{
    return option_is_yes(options.stats);
}

bool trace_has_outputs(void)
{
    return options.stats || options.trace || options.graph;
}

void trace_start(bool is_for_tool)
{
    if (tracing || !(is_for_tool || trace_has_outputs()))
        return;
    int saved_errno = errno;
    destination_prepare(FILE_STATISTICS, wants_summary() ? NULL : options.stats);
    destination_prepare(FILE_TIMELINE, options.trace);
    destination_prepare(FILE_GRAPH, options.graph);
    (void)snprintf(run_facts.program, sizeof run_facts.program, "%s", program_invocation_short_name);
    text_clean(run_facts.program);
    begin_recording();
    tracing = true;
    errno = saved_errno;
}

void trace_after_fork(void)
{
    if (!tracing)
        return;
    forked = true;
    ending_after_fork();
    recorders_clear();
    store_relaxed(&run_facts.peak_stacks, 0);
    begin_recording();
}

void trace_set_source(const char *name)
{
    store_relaxed(&run_facts.source, name);
}

void trace_stood_down(const char *reason)
{
    if (atomic_exchange(&run_facts.stood_down, true))
        return;
    (void)snprintf(run_facts.reason, sizeof run_facts.reason, "%s", reason ? reason : "");
    text_clean(run_facts.reason);
}

void trace_stacks_in_use(size_t count)
{
    shared_raise(&run_facts.peak_stacks, count);
}

// A forked child that has used no OpenMP itself must not replace its parent's files.
bool process_has_something_to_write(void)
{
    if (!trace_has_outputs() || recording_process != getpid())
        return false;
    FOR_EACH_RECORDER (recorder)
        if (recorder->counts.counters[COUNTER_REGIONS] || recorder->counts.counters[COUNTER_TASKS])
            return true;
    return !forked;
}

void process_write_outputs(int signal)
{
    // Other threads may go on. In this order, nothing that is written lies past the end.
    uint32_t ids = events_stop();
    recorders_note_end();
    uint64_t elapsed = read_clocks(&run_facts.ended) - began_nanoseconds;
    run_facts.nanoseconds_per_tick = (double)elapsed / (double)(run_facts.ended - run_facts.began + 1);
    if (signal) {
        run_facts.signal = signal == SIGINT ? "SIGINT" : "SIGTERM";
        symbols_stop_demangling();
    }
    bool has_history = (options.trace || options.graph) && history_gather(ids);
    if (options.stats)
        causes_gather();
    if (wants_summary())
        say_summary();
    destinations_write((output_writer *[FILE_KINDS]){[FILE_STATISTICS] = write_statistics,
                                                     [FILE_TIMELINE] = has_history ? write_timeline : NULL,
                                                     [FILE_GRAPH] = has_history ? write_graph : NULL});
}
