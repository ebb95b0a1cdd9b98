// What the wrappers tell the scheduler about the running task. All of it is harmless on a thread that has no task.
#pragma once

#include "sched/core/hooks.h"
#include "sched/core/worker.h"

// If the thread is only lent to a member of a nested team, this returns on one that the member has to itself.
ALWAYS_INLINE void own_thread_before(enum touch touch)
{
    const struct worker *worker = THREAD_LOCAL_READ(running_worker);
    if (worker && unlikely(worker->borrower))
        sched_hooks.leave_borrowed_thread(touch);
}

// Code at `caller` is about to call a function of the kind that each of these names. They bind the task if that is
// needed. The function's name is for the statistics, and must last.
void note_thread_query(const char *called, const void *caller, bool is_for_key);
void note_number_query(const char *called, const void *caller);
// It leaves a result or a sequence in libc, for the whole process.
void note_static_result(const char *called, const void *caller);

// The task is about to learn its thread or keep state there, and is bound from now on. Call it before reading the
// answer: it may return on another thread.
void bind_running_task(enum refusal reason);
// The same, for a call that the statistics should name. Of thread-local storage they name the caller's file.
void bind_running_task_at(enum refusal reason, const char *called, const void *caller);
// The task keeps nothing per thread, whatever it asks. False if it is bound for a reason that this does not meet.
bool trust_running_task(struct member *member);
// The same for a task that learns only which member runs it.
void bind_running_task_to_member(enum refusal reason, const char *called, const void *caller);
// The task is about to do what needs one of the team's own threads, and keeps nothing there afterwards.
void leave_spare_thread(void);
