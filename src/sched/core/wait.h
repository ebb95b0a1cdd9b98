// The one way to wait: the context is suspended and its member runs other work, as far as the bound tasks allow.
#pragma once

#include "sched/core/anchor.h"
#include "sched/core/context.h"

struct wait {
    // Reads with sequential consistency.
    bool (*is_over)(struct wait *wait);
    // Leaves the context, with sequential consistency, where whoever ends the wait will find it and call context_wake.
    // Called before each suspension. May be null if the wait has a deadline.
    void (*enlist)(struct wait *wait, struct context *context);
    // The tasks that the waiter cannot continue without, and so may run on its own stack. May be null.
    struct task_filter *needed;
    bool inlines_only_without_stack;
    uint64_t deadline; // at which the wait ends too; 0 for none
    enum wait_scope scope;
    enum stop_cause cause;
};

// May return on another member.
void wait_until(struct wait *wait);
// Lets more urgent work go first, if there is any that the member may run. For scheduling points.
void give_way_to_urgent(struct member *member);
