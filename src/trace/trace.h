// The hooks through which the scheduler reports what tasks do: statistics, the timeline and the task graph.
//
// Callers test `tracing` first, so that hooks cost nothing when it is off. A hook takes the calling thread's recorder
// (read it again after a switch), keeps errno, and may run in a signal handler that interrupted the
// program's own code. Counts and causes may be recorded in any handler.
//
// A task's life: created, [dependences, ready], started, {stopped, resumed, [joined]}, finished.
// An implicit task's: implicit_began, {stopped, resumed, [joined]}, implicit_ended, member_left.
// A thread runs one task at a time: stop the parent (STOP_INLINE) before starting a child on its stack. To stop a task
// that is stopped, or to resume one that runs, does nothing.
#pragma once

#include "base/compiler.h"

enum counter {
#define COUNTER(name, ...) COUNTER_##name,
#include "trace/counters.def"
#undef COUNTER
    COUNTER_KINDS
};

enum refusal {
#define REFUSAL(name, ...) REFUSAL_##name,
#include "trace/refusals.def"
#undef REFUSAL
    REFUSAL_KINDS
};

enum move {
#define MOVE(name, ...) MOVE_##name,
#include "trace/moves.def"
#undef MOVE
    MOVE_KINDS
};

enum stop_cause {
#define STOP(name, ...) STOP_##name,
#include "trace/stops.def"
#undef STOP
    STOP_KINDS
};

// A reason, with the library or function that gave rise to it.
typedef uint16_t cause_id;
enum { NO_CAUSE = 0 };

// One per kernel thread.
struct recorder;

// Part of each task's record; not initialised while `tracing` is off. Times are in ticks of trace_clock.
// All zero for serial code, whose time is not accounted.
struct task_trace {
    uint64_t created;
    union {
        uint64_t ready; // until it starts
        uint64_t run;   // then: the sum of its stretches so far
    };
    _Atomic uint64_t path;        // the longest chain of work that leads to its present point
    _Atomic uint64_t children;    // the longest that leads to the end of a child
    _Atomic uint64_t descendants; // the longest to a further descendant that its parent did not wait for
    uint32_t id;                  // in the recorded events
    uint16_t construct_row;
    union {
        uint16_t priority_row;
        uint16_t barriers; // that an implicit task has passed
    };
    cause_id bound_by;
};

// Finished tasks on which later ones may depend; it outlasts their records. All zero when empty.
struct trace_predecessors {
    uint64_t path; // the longest of theirs
    uint64_t ids;
};

// Part of each team's record: the longest chains of work that lead to the start of its region, its barriers and its
// end.
struct team_trace {
    OWN_CACHE_LINE uint64_t start;
    _Atomic uint64_t barriers[2]; // a member may reach the next before another has left the last
    _Atomic uint64_t end;
    uint32_t opener_id;
};

// Statistics, the timeline or the graph is wanted, or there is a tool. Set by trace_start, and constant from then on.
extern HIDDEN bool tracing;

static inline uint64_t trace_clock(void)
{
    return __builtin_ia32_rdtsc();
}

// The process. These may be called whether or not `tracing` is on.

// Once, after options_load. The files are then written at exit, from any thread, while others may still run.
void trace_start(bool is_for_tool);
// Whether the statistics, the timeline or the graph is wanted.
bool trace_has_outputs(void);
// From the handler of a SIGTERM or SIGINT that is to end the process, with all signals blocked: writes the outputs, and
// dies by that signal. Returns true if this thread is writing them at exit; false if there is nothing to write.
bool trace_end_by_signal(int number);
// In the child of a fork: forgets what the parent did. Recorders stay valid.
void trace_after_fork(void);
void trace_set_source(const char *name);   // of interrupts; the string must last
void trace_stood_down(const char *reason); // copied
void trace_stacks_in_use(size_t count);    // the peak is kept

// Threads.

// Returns NULL if `tracing` is off. A released recorder keeps what it holds, and serves a later thread.
struct recorder *recorder_acquire(void);
void recorder_release(struct recorder *recorder);
// The first outermost team that it joins gives it its name.
void trace_thread_joined(struct recorder *recorder, bool is_outermost, unsigned number);
void trace_idle_begin(struct recorder *recorder);
void trace_idle_end(struct recorder *recorder);

// Counts. The recorder may be NULL, on a thread that has none.

void trace_count(struct recorder *recorder, enum counter counter);
// After a wait for a lock that began at `since`, by trace_clock.
void trace_lock_contended(struct recorder *recorder, const void *lock, uint64_t since);

// Causes. Any thread may find one, and the recorder may be NULL.

// What a cause is named by: "CALLED, called by CODE", or either alone.
struct culprit {
    const char *called; // a string that lasts
    const void *code;   // any address in a function
    bool is_file;       // the name is that of the code's file
    cause_id detail;    // whose name follows, as that of the code's caller
};

enum effect { EFFECT_REFUSAL, EFFECT_BOUND, EFFECT_NESTED_THREADS, EFFECT_KINDS };

// For EFFECT_REFUSAL and EFFECT_BOUND.
cause_id cause_of_refusal(enum refusal reason, struct culprit culprit);
// For EFFECT_NESTED_THREADS. The detail may be any cause, or none.
cause_id cause_of_move(enum move reason, void (*region)(void *), cause_id detail);
// A name without a reason.
cause_id cause_detail(struct culprit culprit);
// REFUSAL_KINDS if it has none.
enum refusal cause_refusal(cause_id cause);
void trace_cause(struct recorder *recorder, enum effect effect, cause_id cause);
// Counts an explicit task as bound, by this cause in place of any earlier one. NO_CAUSE takes it off the count.
void trace_task_bound(struct recorder *recorder, struct task_trace *task, cause_id cause);
// The function of the task that has last run on the thread, or NULL.
const void *trace_running_function(const struct recorder *recorder);

// Tasks.

// `parent` is the task that runs on this thread, or NULL. The task counts as ready from now, unless told otherwise.
void trace_task_created(struct recorder *recorder, struct task_trace *task, const struct task_trace *parent,
                        void (*function)(void *), int priority);
void trace_predecessors_add(struct trace_predecessors *set, const struct task_trace *finished);
void trace_predecessors_clear(struct trace_predecessors *set);
// An edge from each task of the set, before the successor starts. The recorder may be NULL.
void trace_dependences(struct recorder *recorder, const struct trace_predecessors *set, struct task_trace *successor);
// Its last dependence is met; before it is queued. The recorder may be NULL.
void trace_task_ready(struct recorder *recorder, struct task_trace *task);
void trace_task_started(struct recorder *recorder, struct task_trace *task);
// Before another thread can resume it. Counts a suspension, and for STOP_PREEMPTED a preemption.
void trace_task_stopped(struct recorder *recorder, struct task_trace *task, enum stop_cause cause);
void trace_task_resumed(struct recorder *recorder, struct task_trace *task);
// Its body has returned.
void trace_task_finished(struct recorder *recorder, struct task_trace *task);
// With the longest `path` of some finished children, before the parent can learn of their end.
void trace_children_ended(struct task_trace *parent, uint64_t path);
// Its descendants have all finished too; before its parent is told.
void trace_task_released(const struct task_trace *task, struct task_trace *parent);
// The running task is past a taskwait or an undeferred child, or past a taskgroup, whether or not it had to stop.
void trace_joined_children(struct recorder *recorder, struct task_trace *task);
void trace_joined_descendants(struct recorder *recorder, struct task_trace *task);

// Regions.

// These stop and resume `opener`, the task that met the region; it may be NULL in serial code. The first counts it.
void trace_region_began(struct recorder *recorder, struct team_trace *team, struct task_trace *opener);
void trace_region_ended(struct recorder *recorder, struct team_trace *team, struct task_trace *opener);
void trace_implicit_began(struct recorder *recorder, struct task_trace *task, const struct team_trace *team,
                          void (*function)(void *));
// Once the implicit task's own descendants have finished.
void trace_barrier_reached(struct recorder *recorder, struct task_trace *task, struct team_trace *team);
void trace_barrier_passed(struct recorder *recorder, struct task_trace *task, struct team_trace *team);
// Its body has returned; before the closing barrier.
void trace_implicit_ended(struct recorder *recorder, struct task_trace *task);
// After that barrier: the thread goes back to libgomp, where time is not accounted.
void trace_member_left(struct recorder *recorder, const struct task_trace *task, struct team_trace *team);

// Names, for messages. These work whether or not `tracing` is on.

// Tells which loaded file holds an address, and must be safe in a handler. It returns the path, which is empty for the
// executable and NULL if there is none, and sets the amount by which the file's addresses are shifted.
void symbols_set_locator(const char *(*locate)(uintptr_t address, uintptr_t *shift));
// The function or variable at an address, local ones included, demangled if the process can; else "file+0x1234".
// Returns `buffer`. Reads files and may allocate: not for a handler that interrupted libc.
const char *symbol_name(const void *address, char *buffer, size_t size);
// "it holds a lock", and so on.
const char *refusal_text(enum refusal reason);
