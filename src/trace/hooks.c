// The span is found as the program runs, in constant memory: each task carries the length of the longest chain of
// work that leads to its present point, and hands it on along every edge (creation, dependence, join).
#include "trace/trace.h"

#include "base/options.h"
#include "trace/recorder.h"

_Static_assert(sizeof(struct task_trace) <= 48, "every task carries one");

void trace_count(struct recorder *recorder, enum counter counter)
{
    if (recorder)
        tally_add(&recorder->counts.counters[counter], 1);
    else
        atomic_fetch_add(&unowned_counts.counters[counter], 1);
}

void trace_refusal(struct recorder *recorder, enum refusal reason)
{
    if (recorder)
        tally_add(&recorder->counts.refusals[reason], 1);
    else
        atomic_fetch_add(&unowned_counts.refusals[reason], 1);
}

void trace_lock_contended(struct recorder *recorder, const void *lock, uint64_t since)
{
    struct recorder *writer = recorder ? recorder : recorder_acquire();
    struct lock_waits *waits = &writer->locks[lock_row(lock)];
    uint64_t wait = ticks_between(since, trace_clock());
    tally_add(&waits->count, 1);
    tally_add(&waits->total, wait);
    tally_raise(&waits->longest, wait);
    if (!recorder)
        recorder_release(writer);
}

void trace_idle_begin(struct recorder *recorder)
{
    recorder_turn_to(recorder, ACTIVITY_IDLE, trace_clock());
}

void trace_idle_end(struct recorder *recorder)
{
    recorder_turn_to(recorder, ACTIVITY_RUNTIME, trace_clock());
}

void trace_thread_left(struct recorder *recorder)
{
    recorder_turn_to(recorder, ACTIVITY_OUTSIDE, trace_clock());
}

// Of the task that runs on this thread.
static uint64_t present_path(const struct recorder *recorder, const struct task_trace *task, uint64_t now)
{
    bool running = load_relaxed(&recorder->activity) == ACTIVITY_USER;
    return load_relaxed(&task->path) + (running ? ticks_between(load_relaxed(&recorder->since), now) : 0);
}

ALWAYS_INLINE void announce(struct recorder *recorder, struct task_trace *task, const struct task_trace *parent,
                            enum event_kind kind, int priority)
{
    if (!events_on())
        return;
    task->id = events_new_id(&recorder->log);
    events_add(&recorder->log, (struct event){.kind = kind,
                                              .task = task->id,
                                              .construct_row = task->construct_row,
                                              .created = {parent ? parent->id : NO_TASK, priority}});
}

void trace_task_created(struct recorder *recorder, struct task_trace *task, const struct task_trace *parent,
                        void (*function)(void *), int priority)
{
    uint64_t now = trace_clock();
    *task = (struct task_trace){.created = now,
                                .ready = now,
                                .path = parent ? present_path(recorder, parent, now) : 0,
                                .construct_row = construct_row(function),
                                .priority_row = priority_row(priority)};
    announce(recorder, task, parent, EVENT_TASK, priority);
}

void trace_dependence(struct recorder *recorder, const struct task_trace *predecessor, struct task_trace *successor)
{
    shared_raise(&successor->path, load_relaxed(&predecessor->path));
    if (!events_on())
        return;
    struct recorder *writer = recorder ? recorder : recorder_acquire();
    events_add(&writer->log,
               (struct event){.kind = EVENT_DEPENDENCE, .task = successor->id, .predecessor = predecessor->id});
    if (!recorder)
        recorder_release(writer);
}

void trace_task_ready(struct recorder *recorder, struct task_trace *task)
{
    (void)recorder;
    task->ready = trace_clock();
}

COLD static struct timings *map_timings(struct recorder *recorder, unsigned row)
{
    struct timings *timings = pages_map(sizeof *timings);
    store_release(&recorder->timings[row], timings); // pairs with totals_timings
    return timings;
}

ALWAYS_INLINE void measure(struct recorder *recorder, const struct task_trace *task, enum measure kind, uint64_t ticks)
{
    unsigned bucket = histogram_bucket(ticks);
    unsigned rows[] = {task->construct_row, CONSTRUCT_ROWS + task->priority_row};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct timings *timings = load_relaxed(&recorder->timings[rows[i]]);
        if (unlikely(!timings) && !(timings = map_timings(recorder, rows[i])))
            continue;
        tally_add(&timings->of[kind].counts[bucket], 1);
        if (kind == MEASURE_RUN)
            tally_add(&timings->total_run, ticks);
    }
}

void trace_task_started(struct recorder *recorder, struct task_trace *task)
{
    uint64_t now = trace_clock();
    recorder_turn_to(recorder, ACTIVITY_USER, now);
    tally_add(&recorder->counts.counters[COUNTER_TASKS], 1);
    if (options.stats)
        measure(recorder, task, MEASURE_START_DELAY, ticks_between(task->ready, now));
}

// Returns the time.
ALWAYS_INLINE uint64_t end_stretch(struct recorder *recorder, struct task_trace *task, enum stop_cause ending)
{
    uint64_t now = trace_clock();
    uint64_t length = recorder_turn_to(recorder, ACTIVITY_RUNTIME, now);
    task->run += length;
    tally_add(&task->path, length);
    tally_raise(&recorder->longest_path, load_relaxed(&task->path));
    if (events_on())
        events_add(&recorder->log, (struct event){.kind = EVENT_STRETCH,
                                                  .task = task->id,
                                                  .ending = (uint8_t)ending,
                                                  .stretch = {now - length, now}});
    return now;
}

void trace_task_stopped(struct recorder *recorder, struct task_trace *task, enum stop_cause cause)
{
    end_stretch(recorder, task, cause);
    tally_add(&recorder->counts.stops[cause], 1);
    if (cause == STOP_PREEMPTED)
        tally_add(&recorder->counts.counters[COUNTER_PREEMPTIONS], 1);
}

void trace_task_resumed(struct recorder *recorder, struct task_trace *task)
{
    (void)task;
    recorder_turn_to(recorder, ACTIVITY_USER, trace_clock());
}

static void report_to_parent(const struct task_trace *task, struct task_trace *parent)
{
    if (parent)
        shared_raise(&parent->children, load_relaxed(&task->path));
}

void trace_task_finished(struct recorder *recorder, struct task_trace *task, struct task_trace *parent)
{
    uint64_t now = end_stretch(recorder, task, STOP_KINDS);
    report_to_parent(task, parent);
    if (options.stats) {
        measure(recorder, task, MEASURE_RUN, task->run);
        measure(recorder, task, MEASURE_RESPONSE, ticks_between(task->created, now));
    }
}

// The stretch under way will be added to the path when it ends, so its part so far is taken off here.
static void join(struct recorder *recorder, struct task_trace *task, uint64_t other_path)
{
    if (other_path > load_relaxed(&task->path))
        tally_add(&task->path, ticks_between(present_path(recorder, task, trace_clock()), other_path));
}

void trace_joined_children(struct recorder *recorder, struct task_trace *task)
{
    join(recorder, task, load_relaxed(&task->children));
}

void trace_joined_team(struct recorder *recorder, struct task_trace *task)
{
    join(recorder, task, recorders_longest_path());
}

void trace_implicit_began(struct recorder *recorder, struct task_trace *task, const struct task_trace *parent,
                          void (*function)(void *))
{
    *task = (struct task_trace){.path = parent ? load_relaxed(&parent->path) : recorders_longest_path(),
                                .construct_row = construct_row(function)};
    announce(recorder, task, parent, EVENT_IMPLICIT_TASK, 0);
    trace_task_resumed(recorder, task);
}

void trace_implicit_ended(struct recorder *recorder, struct task_trace *task, struct task_trace *parent)
{
    recorder_turn_to(recorder, ACTIVITY_OUTSIDE, end_stretch(recorder, task, STOP_KINDS));
    report_to_parent(task, parent);
}
