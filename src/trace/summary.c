// ULMT_STATS=1: a few lines on standard error, for a reader who knows only OpenMP.
#include "base/message.h"
#include "trace/process.h"
#include "trace/totals.h"

enum { CAUSES_SHOWN = 3 };

#define MILLISECONDS DECIMAL " ms"

static void say_times(const struct counts *counts)
{
    unsigned threads = 0;
    FOR_EACH_RECORDER (recorder)
        threads += recorder_has_run_tasks(recorder) && load_relaxed(&recorder->role);
    uint64_t elapsed = nanoseconds(run_facts.ended - run_facts.began) / 1000;
    say("tasks %lu, parallel regions %lu, threads %u, elapsed " MILLISECONDS "%s%s",
        load_relaxed(&counts->counters[COUNTER_TASKS]), load_relaxed(&counts->counters[COUNTER_REGIONS]), threads,
        THOUSANDTHS(elapsed), run_facts.signal ? ", ended by " : "", run_facts.signal ? run_facts.signal : "");

    uint64_t work = totals_time(ACTIVITY_USER) / 1000, runtime = totals_time(ACTIVITY_RUNTIME) / 1000;
    uint64_t idle = totals_time(ACTIVITY_IDLE) / 1000, span = totals_span() / 1000, parallelism = totals_parallelism();
    if (!span)
        return;
    say("work " MILLISECONDS ": all threads' time in regions and tasks (plus " MILLISECONDS " idle, " MILLISECONDS
        " scheduling)",
        THOUSANDTHS(work), THOUSANDTHS(idle), THOUSANDTHS(runtime));
    say("span " MILLISECONDS ": the longest chain of work that had to run in order", THOUSANDTHS(span));
    say("parallelism %lu.%lu: work divided by span, the most speed-up that any number of threads could give",
        (parallelism + 50) / 1000, (parallelism + 50) / 100 % 10);
}

static void say_causes(enum effect effect, const char *title, const char *meaning)
{
    uint64_t rest = 0;
    FOR_EACH_CAUSE (cause)
        rest += cause->effect == effect ? cause->count : 0;
    if (!rest)
        return;
    say("%s %lu: %s", title, rest, meaning);
    int shown = 0;
    FOR_EACH_CAUSE (cause) {
        if (cause->effect != effect || shown++ >= CAUSES_SHOWN)
            continue;
        say("%8lu  %s (%s)", cause->count, cause->name, cause->text);
        rest -= cause->count;
    }
    if (rest)
        say("%8lu  from other causes, which ULMT_STATS=FILE lists", rest);
}

void say_summary(void)
{
    if (run_facts.stood_down)
        say("not active: %s", run_facts.reason);
    struct counts counts;
    totals_counts(&counts);
    say_times(&counts);
    uint64_t preemptions = counts.counters[COUNTER_PREEMPTIONS], micro = counts.counters[COUNTER_NESTED_MICRO];
    if (preemptions)
        say("preemptions %lu: times that a running task was interrupted for a more urgent one", preemptions);
    if (counts.counters[COUNTER_RESCUES])
        say("rescues %lu: times that work which had waited too long for a thread was given an extra one",
            load_relaxed(&counts.counters[COUNTER_RESCUES]));
    say_causes(EFFECT_REFUSAL, "refusals", "attempts to preempt a task that failed, so that the urgent one waited");
    say_causes(EFFECT_BOUND, "bound tasks", "tasks that must stay on their thread, and so cannot be preempted");
    if (micro)
        say("nested regions on micro-threads %lu: their members shared the outer team's threads", micro);
    say_causes(EFFECT_NESTED_THREADS, "nested regions on kernel threads", "each member needed a thread of its own");
}
