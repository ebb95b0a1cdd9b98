// A member's suspended contexts that can go on, or will at a deadline.
#pragma once

#include "base/list.h"
#include "base/spinlock.h"

struct ready_list {
    OWN_CACHE_LINE struct spinlock lock;
    atomic_int top;               // the urgency of the first, plus one; 0 if there is none
    atomic_uint arrivals;         // changes whenever one is added
    atomic_int suspended;         // all the member's suspended contexts, ready or not, save one at a barrier
    _Atomic uint64_t next_deadline; // of the first sleeper; 0 if there is none
    struct list contexts;         // in the order in which they should run
    struct list sleepers;         // by deadline
};
