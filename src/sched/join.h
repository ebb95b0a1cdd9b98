// The scheduling points at which a task waits for others. Each may return on another member.
#pragma once

#include "sched/team.h"

struct taskgroup {
    struct taskgroup *outer;
    struct task *owner;
    void *reductions;     // the interposing layer's; null at first
    bool is_implied;      // by a worksharing reduction: `cancel taskgroup` means the one outside it
    atomic_bool cancelled;

    OWN_CACHE_LINE atomic_uint_fast64_t open; // the owner's children in it whose records are not yet released
    _Atomic(struct context *) waiter;
    atomic_int lends; // as in a task
};

void task_wait_for_children(struct member *member);
void task_yield(struct member *member);
struct taskgroup *taskgroup_begin(struct member *member);
void taskgroup_end(struct member *member);
