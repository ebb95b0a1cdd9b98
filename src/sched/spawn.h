// Creating tasks. A creator calls task_new, fills task->data, adds any dependences and event, and then hands the task
// to task_defer or task_run_undeferred. Those two may return on another member.
#pragma once

#include "sched/team.h"

// `size` bytes of data at task->data; with a size of 0 the creator may point task->data elsewhere. `flags` are those
// "from the creator"; the priority has been clamped. Room is made for `dependence_count` dependences.
struct task *task_new(struct member *member, void (*body)(void *), size_t size, size_t alignment, unsigned flags,
                      int priority, size_t dependence_count);

enum dependence_kind { DEPEND_IN, DEPEND_INOUTSET, DEPEND_OUT, DEPEND_ALL_MEMORY };
void task_add_dependence(struct task *task, void *address, enum dependence_kind kind);

// Returns the event that task_fulfill takes, from any thread, before or after the body ends.
void *task_add_event(struct member *member, struct task *task);
void task_fulfill(void *event);

void task_defer(struct member *member, struct task *task);
// Waits for its dependences, runs it, and waits for its event. With a null body it only waits.
void task_run_undeferred(struct member *member, struct task *task);

// A child of a final task, or any task outside a region, must be undeferred.
static inline bool tasks_are_included(const struct member *member)
{
    return (task_flags(member->task) & TASK_FINAL) || member->team->is_initial;
}

// Whether a task created now would be discarded: its taskgroup or its region is cancelled.
bool task_is_cancelled(const struct member *member, const struct task *task);
