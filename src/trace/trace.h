// The hooks through which the scheduler reports what tasks do: statistics, the timeline and the task graph.
//
// Callers test `tracing` first, so that hooks cost nothing when it is off. A hook takes the calling thread's recorder
// (read it again after a switch), keeps errno, and may run in a signal handler that interrupted the
// program's own code. trace_count and trace_refusal may run in any handler.
//
// A task's life: created, [dependence..., ready], started, {stopped, resumed, [joined]}, finished.
// An implicit task's: implicit_began, {stopped, resumed, [joined]}, implicit_ended.
// A thread runs one task at a time: stop the parent (STOP_INLINE) before starting a child on its stack.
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

enum stop_cause {
#define STOP(name, ...) STOP_##name,
#include "trace/stops.def"
#undef STOP
    STOP_KINDS
};

// One per kernel thread.
struct recorder;

// Part of each task's record; not initialised while `tracing` is off. Times are in ticks of trace_clock.
struct task_trace {
    uint64_t created;
    uint64_t ready;
    uint64_t run;              // the sum of its stretches so far
    _Atomic uint64_t path;     // the longest chain of work that leads to its present point
    _Atomic uint64_t children; // the longest that leads to the end of a finished child
    uint32_t id;               // in the recorded events
    uint16_t construct_row, priority_row;
};

// Statistics, the timeline or the graph is wanted. Set by trace_start, and constant from then on.
extern HIDDEN bool tracing;

static inline uint64_t trace_clock(void)
{
    return __builtin_ia32_rdtsc();
}

// The process. These may be called whether or not `tracing` is on.

// Once, after options_load. The files are then written at exit, from any thread, while others may still run.
void trace_start(void);
// In the child of a fork: forgets what the parent did. Recorders stay valid.
void trace_after_fork(void);
void trace_set_source(const char *name);   // of interrupts; the string must last
void trace_stood_down(const char *reason); // copied
void trace_stacks_in_use(size_t count);    // the peak is kept

// Threads.

// Returns NULL if `tracing` is off. A released recorder keeps what it holds, and serves a later thread.
struct recorder *recorder_acquire(void);
void recorder_release(struct recorder *recorder);
void trace_idle_begin(struct recorder *recorder);
void trace_idle_end(struct recorder *recorder);
// The thread goes back to libgomp or to serial code, where time is not accounted. trace_implicit_ended implies it.
void trace_thread_left(struct recorder *recorder);

// Counts. The recorder may be NULL, on a thread that has none.

void trace_count(struct recorder *recorder, enum counter counter);
void trace_refusal(struct recorder *recorder, enum refusal reason);
// After a wait for a lock that began at `since`, by trace_clock.
void trace_lock_contended(struct recorder *recorder, const void *lock, uint64_t since);

// Tasks.

// `parent` is the task that runs on this thread, or NULL. The task counts as ready from now, unless told otherwise.
void trace_task_created(struct recorder *recorder, struct task_trace *task, const struct task_trace *parent,
                        void (*function)(void *), int priority);
// Once for each edge, before the successor starts. The span counts the predecessor's work up to this call, so call it
// when the predecessor releases the successor, or at creation if it has already finished. The recorder may be NULL.
void trace_dependence(struct recorder *recorder, const struct task_trace *predecessor, struct task_trace *successor);
// Its last dependence is met; before it is queued. The recorder may be NULL.
void trace_task_ready(struct recorder *recorder, struct task_trace *task);
void trace_task_started(struct recorder *recorder, struct task_trace *task);
// Before another thread can resume it. Counts a suspension, and for STOP_PREEMPTED a preemption.
void trace_task_stopped(struct recorder *recorder, struct task_trace *task, enum stop_cause cause);
void trace_task_resumed(struct recorder *recorder, struct task_trace *task);
// Its body has returned; before its successors and its parent are told. `parent` may be NULL.
void trace_task_finished(struct recorder *recorder, struct task_trace *task, struct task_trace *parent);
// The running task is past a taskwait, a taskgroup or an undeferred child, whether or not it had to stop.
void trace_joined_children(struct recorder *recorder, struct task_trace *task);
// The running implicit task is past a barrier.
void trace_joined_team(struct recorder *recorder, struct task_trace *task);

// `parent` is the task that met a nested region, stopped by now; NULL for an outermost one.
void trace_implicit_began(struct recorder *recorder, struct task_trace *task, const struct task_trace *parent,
                          void (*function)(void *));
void trace_implicit_ended(struct recorder *recorder, struct task_trace *task, struct task_trace *parent);

// Names, for messages. These work whether or not `tracing` is on.

// The function or variable at an address, local ones included, demangled if the process can; else "file+0x1234".
// Returns `buffer`. Reads files and may allocate: not for a handler that interrupted libc.
const char *symbol_name(const void *address, char *buffer, size_t size);
// "it holds a lock", and so on.
const char *refusal_text(enum refusal reason);
