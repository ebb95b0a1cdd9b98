// The one way to wait: the context is suspended and its member runs other work, as far as aside.h allows.
#pragma once

#include "sched/core/context.h"
#include "sched/core/pinned.h"

struct wait {
    // Reads with sequential consistency.
    bool (*is_over)(struct wait *wait);
    // Leaves the context, with sequential consistency, where whoever ends the wait will find it and call context_wake.
    // Called before each suspension. May be null if the wait has a deadline.
    void (*enlist)(struct wait *wait, struct context *context);
    // The tasks that the waiter cannot continue without, and so may run on its own stack. May be null.
    struct task_filter *needed;
    // The wait cannot end without this team, so the thread may be lent to its members, and to those of teams inside it.
    // May be null. With `awaits`, only to the teams of the tasks that this accepts.
    struct team *team;
    bool (*awaits)(const struct wait *wait, const struct task *task);
    bool needs_only_some; // of those, so an untied one is better started elsewhere
    int floor;            // its member starts only more urgent tasks meanwhile, unless the scope admits them
    uint64_t deadline;    // at which the wait ends too; 0 for none
    enum wait_scope scope;
    enum stop_cause cause;
};

// Tells `ulmt status` what a task waits for, even while it spins or lies below another. It is on the waiter's stack.
struct wait_note {
    const struct wait_note *outer; // on the same context
    const struct task *task;
    const struct wait *wait; // or else
    const void *lock;
    void *frame; // the waiting function's, from which its callers can be found while its thread runs
};

// Returns the context, which is the same when the wait is over.
ALWAYS_INLINE struct context *wait_note_begin(struct wait_note *note, const struct member *member,
                                              const struct wait *wait, const void *lock)
{
    struct context *context = member->context;
    *note = (struct wait_note){context->note, member->task, wait, lock, __builtin_frame_address(0)};
    context->note = note;
    return context;
}

ALWAYS_INLINE void wait_note_end(const struct wait_note *note, struct context *context)
{
    context->note = note->outer;
}

// May return on another member.
void wait_until(struct wait *wait);
// One suspension, which may end early. If `first` is given, the member goes on to that context.
void wait_once(struct member *member, struct wait *wait, struct context *first);
// Runs a task that the running one waits for, on its stack.
void task_run_awaited(struct member *member, struct task *task);
