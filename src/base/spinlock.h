// A lock for a few instructions' work. Zero is unlocked. Never taken by a handler that interrupted the library.
#pragma once

#include "base/compiler.h"

struct spinlock {
    atomic_bool held;
};

void spinlock_wait(struct spinlock *lock);
// One round, counted from 0, of a wait for a few instructions of another thread.
void spinlock_back_off(unsigned round);

static inline bool spinlock_try(struct spinlock *lock)
{
    return !atomic_exchange(&lock->held, true);
}

static inline void spinlock_take(struct spinlock *lock)
{
    if (unlikely(!spinlock_try(lock)))
        spinlock_wait(lock);
}

static inline void spinlock_drop(struct spinlock *lock)
{
    store_release(&lock->held, false);
}
