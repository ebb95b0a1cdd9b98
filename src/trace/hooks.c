// The span is found as the program runs, in constant memory: each task carries the length of the longest chain of
// work that leads to its present point, and hands it on along every edge (creation, dependence, join).
#include "trace/trace.h"

#include "base/options.h"
#include "trace/recorder.h"

_Static_assert(sizeof(struct task_trace) <= 56, "every task carries one");

void trace_count(struct recorder *recorder, enum counter counter)
{
    if (recorder)
        tally_add(&recorder->counts.counters[counter], 1);
    else
        atomic_fetch_add(&unowned_counts.counters[counter], 1);
}

static void add_to_cause(struct recorder *recorder, enum effect effect, cause_id cause, int change)
{
    if (recorder)
        tally_add(&recorder->causes[effect][cause], (uint64_t)change);
    else
        atomic_fetch_add(&unowned_causes[effect][cause], (uint64_t)change);
}

void trace_cause(struct recorder *recorder, enum effect effect, cause_id cause)
{
    add_to_cause(recorder, effect, cause, 1);
}

void trace_task_bound(struct recorder *recorder, struct task_trace *task, cause_id cause)
{
    add_to_cause(recorder, EFFECT_BOUND, task->bound_by, -1); // the row of NO_CAUSE is never read
    add_to_cause(recorder, EFFECT_BOUND, cause, 1);
    task->bound_by = cause;
}

const void *trace_running_function(const struct recorder *recorder)
{
    return recorder ? construct_function(load_relaxed(&recorder->running_row)) : NULL;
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

static bool runs_a_task(const struct recorder *recorder)
{
    return load_relaxed(&recorder->activity) == ACTIVITY_USER;
}

static bool is_accounted(const struct task_trace *task)
{
    return task && task->created;
}

ALWAYS_INLINE void begin_stretch(struct recorder *recorder, const struct task_trace *task, uint64_t now)
{
    store_relaxed(&recorder->running_path, load_relaxed(&task->path));
    store_relaxed(&recorder->running_id, task->id);
    store_relaxed(&recorder->running_row, task->construct_row);
    recorder_turn_to(recorder, ACTIVITY_USER, now);
}

// Of the task that runs on this thread.
static uint64_t present_path(const struct recorder *recorder, const struct task_trace *task, uint64_t now)
{
    if (unlikely(!is_accounted(task)))
        return load_relaxed(&recorder->serial_path);
    return load_relaxed(&task->path) + (runs_a_task(recorder) ? ticks_between(load_relaxed(&recorder->since), now) : 0);
}

ALWAYS_INLINE void announce(struct recorder *recorder, struct task_trace *task, uint32_t parent, enum event_kind kind,
                            int priority)
{
    task->id = events_new_id(&recorder->log);
    events_add(&recorder->log, (struct event){.kind = kind,
                                              .task = task->id,
                                              .construct_row = task->construct_row,
                                              .created = {parent, priority}});
}

void trace_task_created(struct recorder *recorder, struct task_trace *task, const struct task_trace *parent,
                        void (*function)(void *), int priority)
{
    uint64_t now = trace_clock();
    *task = (struct task_trace){.created = now,
                                .ready = now,
                                .path = present_path(recorder, parent, now),
                                .construct_row = construct_row(function),
                                .priority_row = priority_row(priority)};
    if (events_on())
        announce(recorder, task, parent ? parent->id : NO_TASK, EVENT_TASK, priority);
}

void trace_task_ready(struct recorder *recorder, struct task_trace *task)
{
    (void)recorder;
    task->ready = trace_clock();
}

COLD static struct timings *map_timings(struct recorder *recorder, unsigned row)
{
    struct timings *timings = pages_map(sizeof *timings);
    store_release(&recorder->timings[row], timings); // pairs with add_timings in totals.c
    return timings;
}

ALWAYS_INLINE void add_to_row(struct recorder *recorder, unsigned row, enum measure kind, uint64_t ticks)
{
    struct timings *timings = load_relaxed(&recorder->timings[row]);
    if (unlikely(!timings))
        timings = map_timings(recorder, row);
    if (unlikely(!timings))
        return;
    tally_add(&timings->of[kind].counts[histogram_bucket(ticks)], 1);
    if (kind == MEASURE_RUN)
        tally_add(&timings->total_run, ticks);
}

ALWAYS_INLINE void measure(struct recorder *recorder, const struct task_trace *task, enum measure kind, uint64_t ticks)
{
    bool is_plain = task->priority_row == PRIORITY_ZERO_ROW;
    add_to_row(recorder, (is_plain ? PLAIN_TIMINGS : URGENT_TIMINGS) + task->construct_row, kind, ticks);
    if (!is_plain)
        add_to_row(recorder, PRIORITY_TIMINGS + task->priority_row, kind, ticks);
}

void trace_task_started(struct recorder *recorder, struct task_trace *task)
{
    uint64_t now = recorder->hands_over ? load_relaxed(&recorder->since) : trace_clock();
    begin_stretch(recorder, task, now);
    tally_add(&recorder->counts.counters[COUNTER_TASKS], 1);
    if (options.stats)
        measure(recorder, task, MEASURE_START_DELAY, ticks_between(task->ready, now));
    task->run = 0;
}

// Returns the time.
ALWAYS_INLINE uint64_t end_stretch(struct recorder *recorder, struct task_trace *task, unsigned ending)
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
    if (cause == STOP_PREEMPTED)
        tally_add(&recorder->counts.counters[COUNTER_PREEMPTIONS], 1);
    if (!runs_a_task(recorder))
        return;
    end_stretch(recorder, task, cause);
    recorder->hands_over = cause == STOP_INLINE;
    tally_add(&recorder->counts.stops[cause], 1);
}

void trace_task_resumed(struct recorder *recorder, struct task_trace *task)
{
    if (runs_a_task(recorder))
        return;
    if (is_accounted(task))
        begin_stretch(recorder, task, trace_clock());
    else
        recorder_turn_to(recorder, ACTIVITY_OUTSIDE, trace_clock());
}

void trace_task_finished(struct recorder *recorder, struct task_trace *task)
{
    uint64_t now = end_stretch(recorder, task, ENDING_FINISHED);
    if (options.stats) {
        measure(recorder, task, MEASURE_RUN, task->run);
        measure(recorder, task, MEASURE_RESPONSE, ticks_between(task->created, now));
    }
}

void trace_children_ended(struct task_trace *parent, uint64_t path)
{
    shared_raise(&parent->children, path);
}

static uint64_t longest_below(const struct task_trace *task)
{
    uint64_t children = load_relaxed(&task->children), descendants = load_relaxed(&task->descendants);
    return children > descendants ? children : descendants;
}

void trace_task_released(const struct task_trace *task, struct task_trace *parent)
{
    if (longest_below(task) > load_relaxed(&task->path))
        shared_raise(&parent->descendants, longest_below(task));
}

// The stretch under way will be added to the path when it ends, so its part so far is taken off here.
static void join(struct recorder *recorder, struct task_trace *task, uint64_t other_path)
{
    if (!is_accounted(task))
        tally_raise(&recorder->serial_path, other_path);
    if (!is_accounted(task) || other_path <= load_relaxed(&task->path))
        return;
    tally_add(&task->path,
              ticks_between(present_path(recorder, task, runs_a_task(recorder) ? trace_clock() : 0), other_path));
    store_relaxed(&recorder->running_path, load_relaxed(&task->path));
}

void trace_joined_children(struct recorder *recorder, struct task_trace *task)
{
    join(recorder, task, load_relaxed(&task->children));
}

void trace_joined_descendants(struct recorder *recorder, struct task_trace *task)
{
    join(recorder, task, longest_below(task));
}

void trace_region_began(struct recorder *recorder, struct team_trace *team, struct task_trace *opener)
{
    tally_add(&recorder->counts.counters[COUNTER_REGIONS], 1);
    if (opener)
        trace_task_stopped(recorder, opener, STOP_INLINE);
    *team = (struct team_trace){.start = present_path(recorder, opener, 0), .opener_id = opener ? opener->id : NO_TASK};
}

void trace_region_ended(struct recorder *recorder, struct team_trace *team, struct task_trace *opener)
{
    join(recorder, opener, load_relaxed(&team->end));
    trace_task_resumed(recorder, opener);
}

void trace_implicit_began(struct recorder *recorder, struct task_trace *task, const struct team_trace *team,
                          void (*function)(void *))
{
    *task = (struct task_trace){.path = team->start, .construct_row = construct_row(function)};
    if (events_on())
        announce(recorder, task, team->opener_id, EVENT_IMPLICIT_TASK, 0);
    task->created = trace_clock();
    begin_stretch(recorder, task, task->created);
}

void trace_barrier_reached(struct recorder *recorder, struct task_trace *task, struct team_trace *team)
{
    if (!is_accounted(task))
        return;
    trace_joined_descendants(recorder, task);
    shared_raise(&team->barriers[task->barriers % 2], present_path(recorder, task, trace_clock()));
}

void trace_barrier_passed(struct recorder *recorder, struct task_trace *task, struct team_trace *team)
{
    if (is_accounted(task))
        join(recorder, task, load_relaxed(&team->barriers[task->barriers++ % 2]));
}

void trace_implicit_ended(struct recorder *recorder, struct task_trace *task)
{
    if (runs_a_task(recorder))
        end_stretch(recorder, task, ENDING_FINISHED);
    task->created = 0;
}

void trace_member_left(struct recorder *recorder, const struct task_trace *task, struct team_trace *team)
{
    shared_raise(&team->end, load_relaxed(&task->path));
    shared_raise(&team->end, longest_below(task));
    recorder_turn_to(recorder, ACTIVITY_OUTSIDE, trace_clock());
}
