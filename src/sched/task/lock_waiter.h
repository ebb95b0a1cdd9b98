// One that waits for a lock; see lock.c. `ulmt status` finds it by the word on which a thread outside any team sleeps.
#pragma once

#include "sched/core/wait.h"

struct waiter {
    struct wait wait;
    struct link link;
    struct list *queue; // that it is in, or null
    atomic_uint *lock;
    struct context *context; // null on a thread outside any team
    atomic_uint is_woken;
};
