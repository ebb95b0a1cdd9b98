// What the locks of libc mean for a task, on a thread of a team.
//
// A task has a hold for each, whoever took it on its behalf: a Fortran I/O statement holds a mutex from its first call
// of the runtime to its last. And it claims its member's number before it takes one (claim.h).
#pragma once

#include "sched/core/binding.h"
#include "sched/core/claim.h"

// Whether a lock needs only its hold, and none of the calls below. MPI takes a dozen for each message.
ALWAYS_INLINE bool locks_are_simple(void)
{
    const struct member *member = this_member();
    return !member ||
           !((uintptr_t)member->context->lock_owner | (uintptr_t)member->worker->borrower |
             (uintptr_t)load_relaxed(&member->aside.user) | member_is_shared(member) | member->team->is_micro);
}

// Before an attempt at a lock, from code at `caller`; it may return on another thread. claim_release_running comes
// after the attempt has been counted, or has failed.
void lock_prepare_as(enum touch touch, const void *caller);

static inline void lock_prepare(const void *caller)
{
    lock_prepare_as(TOUCH_LASTING, caller);
}

// Whether the running task may hold a lock that code at `caller` has taken without lock_prepare.
bool lock_may_keep(const void *caller);
// Whether the wait for a busy lock must end now and then, for lock_prepare to be called again: a task on a spare may
// take the lock meanwhile, and then need this very thread.
bool lock_holder_may_need_thread(const void *caller);

// Takes and returns the attempt's error number.
int lock_count_if_taken(int result);
void lock_count_released(void);
// Makes a call on a lock, from the thread that owns the running context's locks.
int call_as_owner(void (*function)(void), const void *first, const void *second, const void *third, const void *fourth);

// The same three for a stream's lock.
void stream_prepare(const void *caller);
int stream_count_if_taken(int result);
void stream_count_released(void);

// Before a wait for a condition: whether the task has let go of the number with its mutex. If so, and the second is
// false after the wait, it must unlock the mutex and take it anew.
bool condition_lets_go(void);
bool condition_may_keep(int result, const void *caller);

// Before the callback of pthread_once may run. Returns whether it has taken a hold.
bool once_prepare(const void *caller);
