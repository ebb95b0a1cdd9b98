// OpenMP's locks and critical sections: one word, zero when free. They work on any thread, in a team or not.
#pragma once

#include "sched/core/claim.h"

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

void lock_acquire_slowly(atomic_uint *lock);
bool lock_try(atomic_uint *lock);
void lock_end_release(atomic_uint *lock, bool has_waiters);
// For a wait of SCOPE_LOCK whose thread is about to be lent. The waiter queues again when it is next suspended.
void lock_leave_queue(struct wait *wait);
void locks_after_fork(void);

// Both read the holds before the atomic instruction, which nothing that follows can overtake, and call only at their
// ends. They may return on another member.
ALWAYS_INLINE void lock_acquire(atomic_uint *lock)
{
    unsigned expected = LOCK_FREE;
    int32_t holds = preempt_holds_now() + HOLD_LOCK;
    if (unlikely(running_member_is_shared() || !atomic_compare_exchange_strong(lock, &expected, LOCK_HELD)))
        lock_acquire_slowly(lock);
    else
        THREAD_LOCAL_WRITE(preempt_holds, holds);
}

ALWAYS_INLINE void lock_release(atomic_uint *lock)
{
    int32_t holds = preempt_holds_now();
    bool has_waiters = atomic_exchange(lock, LOCK_FREE) == LOCK_CONTENDED;
    if (unlikely(has_waiters || holds != HOLD_LOCK))
        lock_end_release(lock, has_waiters);
    else
        THREAD_LOCAL_WRITE(preempt_holds, 0);
}
