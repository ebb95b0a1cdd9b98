// The scheduling points at which a task waits for others. Each may return on another member.
#pragma once

#include "sched/core/team.h"

struct taskgroup {
    struct taskgroup *outer;
    struct task *owner;
    void *reductions;     // the interposing layer's; null at first
    bool is_implied;      // by a worksharing reduction: `cancel taskgroup` means the one outside it
    bool may_need_elders; // its tasks may depend on siblings that were created before it
    // In an interruptible function, which cannot be abandoned until the owner too has heard that its children are gone.
    bool ends_with_family;
    atomic_bool cancelled;

    OWN_CACHE_LINE atomic_uint_fast64_t open; // the owner's children in it whose records are not yet released
    struct context *context;                  // the owner's
    atomic_int lends;                         // as in a task
};

void task_join_children(struct member *member);

static inline void task_wait_for_children(struct member *member)
{
    if (task_incomplete_children(member->task) || unlikely(tracing))
        task_join_children(member);
}

// Waits until the running task may start an undeferred child.
void task_wait_for_dependences(struct member *member, struct task *child);
void task_wait_for_event(struct member *member, struct task *child);
// Waits until the running task has no live descendant.
void task_drain(struct member *member);
// Helps with the running task's children until it has no more than `limit`, or the deadline has come.
void task_reduce_children(struct member *member, uint32_t limit, uint64_t deadline);
// The same with those in the member's own queue, and without waiting for any other.
void task_run_queued_children(struct member *member, uint32_t limit);
struct taskgroup *taskgroup_begin(struct member *member);
void taskgroup_end(struct member *member);
