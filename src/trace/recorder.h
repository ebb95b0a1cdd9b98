// What one thread has recorded. Only its thread writes it; recorders are never freed, so any thread may read them.
#pragma once

#include "trace/causes.h"
#include "trace/events.h"
#include "trace/hardware.h"
#include "trace/histogram.h"
#include "trace/rows.h"
#include "trace/trace.h"

enum activity { ACTIVITY_OUTSIDE, ACTIVITY_USER, ACTIVITY_RUNTIME, ACTIVITY_IDLE, ACTIVITY_KINDS };
enum { ROLE_NESTED = 1, ROLE_OUTERMOST };
enum { LONGEST_THREAD_NAME = 24 };
enum measure { MEASURE_START_DELAY, MEASURE_RUN, MEASURE_RESPONSE, MEASURE_KINDS };

// Of the finished tasks of one construct or priority.
struct timings {
    tally total_run;
    struct histogram of[MEASURE_KINDS];
};

struct lock_waits {
    tally count, total, longest;
};

struct counts {
    tally counters[COUNTER_KINDS];
    tally stops[STOP_KINDS];
    tally refusals[REFUSAL_KINDS]; // only in sums, from the causes
};

// Timings are mapped when a row is first used. A task without a priority, the common kind, adds to one row only: that
// of its construct among the plain rows. Any other adds to its construct's among the urgent rows, and to its
// priority's.
enum {
    PLAIN_TIMINGS = 0,
    URGENT_TIMINGS = CONSTRUCT_ROWS,
    PRIORITY_TIMINGS = 2 * CONSTRUCT_ROWS,
    TIMING_ROWS = PRIORITY_TIMINGS + PRIORITY_ROWS,
};

// Where a thread was as the run ended. It may go on while the outputs are written.
struct last_moment {
    enum activity activity;
    uint32_t running_id;
    uint64_t since, time[ACTIVITY_KINDS], longest_path, running_path;
};

struct recorder {
    _Atomic enum activity activity;
    tally since;     // when that activity began
    bool hands_over; // a task has just stopped for another to start, and one reading of the clock serves both
    tally time[ACTIVITY_KINDS];
    tally longest_path;
    atomic_uint role;  // 0 for a spare, ROLE_NESTED, or its number in an outermost team plus ROLE_OUTERMOST
    tally serial_path; // the longest chain of work that leads to its serial code
    // Of the task that runs, or ran last: the process may end before its stretch does.
    tally running_path;
    _Atomic uint32_t running_id;
    _Atomic uint16_t running_row;
    struct last_moment last; // written by the thread that ends the run
    struct event_log log;
    struct counts counts;
    struct hardware_counter hardware[HARDWARE_KINDS];
    struct lock_waits locks[LOCK_ROWS];
    tally causes[EFFECT_KINDS][CAUSE_ROWS];
    _Atomic(struct timings *) timings[TIMING_ROWS];
    // A fork clears all but these.
    _Atomic(struct recorder *) next;
    atomic_bool taken;
    uint32_t number;
};

// From threads that have no recorder.
extern HIDDEN struct counts unowned_counts;
extern HIDDEN tally unowned_causes[EFFECT_KINDS][CAUSE_ROWS];

// In the order of their numbers. Pass NULL for the first.
struct recorder *recorder_after(const struct recorder *recorder);
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define FOR_EACH_RECORDER(name) for (struct recorder *name = recorder_after(NULL); name; (name) = recorder_after(name))

// Returns `buffer`, or a constant.
const char *recorder_name(const struct recorder *recorder, char buffer[LONGEST_THREAD_NAME]);
// Sets each one's `last`.
void recorders_note_end(void);
// After that: the longest chain of work that any thread has done by this time.
uint64_t recorders_longest_path(uint64_t now);
void recorders_clear(void);

// A thread may take a recorder only to report a dependence or a lock.
static inline bool recorder_has_run_tasks(const struct recorder *recorder)
{
    return load_relaxed(&recorder->time[ACTIVITY_USER]) || load_relaxed(&recorder->activity) == ACTIVITY_USER;
}

// The clocks of two cores may disagree a little.
ALWAYS_INLINE uint64_t ticks_between(uint64_t begin, uint64_t end)
{
    return end > begin ? end - begin : 0;
}

// Returns how long the previous activity lasted.
ALWAYS_INLINE uint64_t recorder_turn_to(struct recorder *recorder, enum activity activity, uint64_t now)
{
    uint64_t length = ticks_between(load_relaxed(&recorder->since), now);
    tally *time = &recorder->time[load_relaxed(&recorder->activity)];
    store_relaxed(&recorder->activity, activity);
    store_relaxed(&recorder->since, now);
    store_release(time, load_relaxed(time) + length); // so that recorders_note_end does not count it twice
    recorder->hands_over = false;
    return length;
}
