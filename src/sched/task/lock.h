// OpenMP's locks and critical sections: one word, zero when free. They work on any thread, in a team or not.
#pragma once

#include "sched/core/claim.h"

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

void lock_acquire_slowly(atomic_uint *lock);
bool lock_try(atomic_uint *lock);
void lock_wake_waiters(atomic_uint *lock);
void locks_after_fork(void);

// May return on another member.
ALWAYS_INLINE void lock_acquire(atomic_uint *lock)
{
    unsigned expected = LOCK_FREE;
    if (unlikely(running_member_is_shared() || !atomic_compare_exchange_strong(lock, &expected, LOCK_HELD)))
        lock_acquire_slowly(lock);
    else
        preempt_hold(HOLD_LOCK);
}

ALWAYS_INLINE void lock_release(atomic_uint *lock)
{
    if (unlikely(atomic_exchange(lock, LOCK_FREE) == LOCK_CONTENDED))
        lock_wake_waiters(lock);
    preempt_release(HOLD_LOCK);
}
