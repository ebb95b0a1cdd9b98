// POSIX's and C11's locks, and those of streams. sched/task/posix_lock.h has what they mean for a task.
#include "interpose/libc/locks.h"

#include "base/system.h"
#include "interpose/libc/real.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>

// The library takes none of these locks. A call that returns to it is the last jump of a callback, such as a copy
// constructor's unlock, and must be counted.
#undef IS_WATCHED
#define IS_WATCHED() (THREAD_LOCAL_READ(preempt_target) != NULL)

// In glibc a C11 mutex is a POSIX one.
enum lock_kind { MUTEX, READING, WRITING, SPINNING };

static int try_lock(enum lock_kind kind, void *lock)
{
    return kind == MUTEX     ? AS_OWNER(pthread_mutex_trylock, lock)
           : kind == READING ? AS_OWNER(pthread_rwlock_tryrdlock, lock)
           : kind == WRITING ? AS_OWNER(pthread_rwlock_trywrlock, lock)
                             : REAL(pthread_spin_trylock)(lock);
}

// Without a time it waits for ever.
static int wait_for_lock(enum lock_kind kind, void *lock, clockid_t clock, const struct timespec *time)
{
    if (kind == SPINNING)
        return REAL(pthread_spin_lock)(lock);
    if (!time)
        return kind == MUTEX     ? AS_OWNER(pthread_mutex_lock, lock)
               : kind == READING ? AS_OWNER(pthread_rwlock_rdlock, lock)
                                 : AS_OWNER(pthread_rwlock_wrlock, lock);
    if (clock == CLOCK_REALTIME) // these serve every glibc, and every kind of mutex
        return kind == MUTEX     ? AS_OWNER(pthread_mutex_timedlock, lock, time)
               : kind == READING ? AS_OWNER(pthread_rwlock_timedrdlock, lock, time)
                                 : AS_OWNER(pthread_rwlock_timedwrlock, lock, time);
    return kind == MUTEX     ? AS_OWNER(pthread_mutex_clocklock, lock, clock, time)
           : kind == READING ? AS_OWNER(pthread_rwlock_clockrdlock, lock, clock, time)
                             : AS_OWNER(pthread_rwlock_clockwrlock, lock, clock, time);
}

struct timespec patience_end(clockid_t *clock)
{
    *clock = strverscmp(gnu_get_libc_version(), "2.30") >= 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return clock_timespec(clock_now_on(*clock) + LOCK_PATIENCE);
}

static int unlock(enum lock_kind kind, void *lock)
{
    return kind == MUTEX      ? AS_OWNER(pthread_mutex_unlock, lock)
           : kind == SPINNING ? REAL(pthread_spin_unlock)(lock)
                              : AS_OWNER(pthread_rwlock_unlock, lock);
}

ALWAYS_INLINE int take(enum lock_kind kind, void *lock, clockid_t clock, const struct timespec *time,
                       const void *caller)
{
    for (;;) {
        lock_prepare(caller);
        int result = try_lock(kind, lock);
        if (likely(result != EBUSY))
            return lock_count_if_taken(result);
        claim_release_running(); // its holder may be waiting for a task that needs the member's number
        if (!time && lock_holder_may_need_thread(caller)) {
            clockid_t end_clock;
            struct timespec end = patience_end(&end_clock);
            result = kind == SPINNING ? ETIMEDOUT : QUIETLY(wait_for_lock(kind, lock, end_clock, &end));
            if (result == ETIMEDOUT) {
                preempt_take_deferred(); // the holder may be waiting for a task that only this thread can run
                continue;
            }
            result = result == EINVAL ? EBUSY : result; // some kinds of mutex refuse the clock
        }
        if (result == EBUSY)
            result = QUIETLY(wait_for_lock(kind, lock, clock, time));
        if (result != 0 || lock_may_keep(caller))
            return lock_count_if_taken(result);
        unlock(kind, lock);
    }
}

ALWAYS_INLINE int take_if_free(enum lock_kind kind, void *lock, const void *caller)
{
    lock_prepare(caller);
    return lock_count_if_taken(try_lock(kind, lock));
}

ALWAYS_INLINE int release(enum lock_kind kind, void *lock)
{
    int result = unlock(kind, lock);
    if (result == 0)
        lock_count_released();
    return result;
}

NEVER_INLINE int watched_mutex_lock(pthread_mutex_t *mutex, const void *caller)
{
    return take(MUTEX, mutex, CLOCK_REALTIME, NULL, caller);
}

NEVER_INLINE int watched_mutex_unlock(pthread_mutex_t *mutex)
{
    return release(MUTEX, mutex);
}

ALWAYS_INLINE int hold_if_taken(int result)
{
    if (likely(result == 0 || result == EOWNERDEAD))
        preempt_hold(HOLD_LOCK);
    return result;
}

ALWAYS_INLINE int lock_mutex(pthread_mutex_t *mutex, const void *caller)
{
    int result = likely(locks_are_simple()) ? REAL(pthread_mutex_trylock)(mutex) : EBUSY;
    return likely(result != EBUSY) ? hold_if_taken(result) : watched_mutex_lock(mutex, caller);
}

ALWAYS_INLINE int unlock_mutex(pthread_mutex_t *mutex)
{
    if (unlikely(!locks_are_simple()))
        return watched_mutex_unlock(mutex);
    int result = REAL(pthread_mutex_unlock)(mutex);
    if (likely(result == 0))
        preempt_release(HOLD_LOCK);
    return result;
}

static int in_c11_terms(int result)
{
    return result == 0 ? thrd_success : result == EBUSY ? thrd_busy : result == ETIMEDOUT ? thrd_timedout : thrd_error;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is one
#define WRAP_LOCK(name, type, kind, terms)                                                                             \
    WRAP(int, name, (type * lock), (lock), terms(take(kind, (void *)lock, CLOCK_REALTIME, NULL, CALLER)))
#define WRAP_TIMED_LOCK(name, type, kind, terms)                                                                       \
    WRAP(int, name, (type * lock, const struct timespec *time), (lock, time),                                          \
         terms(take(kind, lock, CLOCK_REALTIME, time, CALLER)))
#define WRAP_CLOCK_LOCK(name, type, kind)                                                                              \
    WRAP(int, name, (type * lock, clockid_t clock, const struct timespec *time), (lock, clock, time),                  \
         take(kind, lock, clock, time, CALLER))
#define WRAP_TRY_LOCK(name, type, kind, terms)                                                                         \
    WRAP(int, name, (type * lock), (lock), terms(take_if_free(kind, (void *)lock, CALLER)))
#define WRAP_UNLOCK(name, type, kind, terms) WRAP(int, name, (type * lock), (lock), terms(release(kind, (void *)lock)))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP(int, pthread_mutex_lock, (pthread_mutex_t *mutex), (mutex), lock_mutex(mutex, CALLER))
WRAP_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t, MUTEX, )
WRAP_CLOCK_LOCK(pthread_mutex_clocklock, pthread_mutex_t, MUTEX)
WRAP_TRY_LOCK(pthread_mutex_trylock, pthread_mutex_t, MUTEX, )
WRAP(int, pthread_mutex_unlock, (pthread_mutex_t *mutex), (mutex), unlock_mutex(mutex))

WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, READING, )
WRAP_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t, READING, )
WRAP_CLOCK_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t, READING)
WRAP_TRY_LOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t, READING, )
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, WRITING, )
WRAP_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t, WRITING, )
WRAP_CLOCK_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t, WRITING)
WRAP_TRY_LOCK(pthread_rwlock_trywrlock, pthread_rwlock_t, WRITING, )
WRAP_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t, WRITING, )

WRAP_LOCK(pthread_spin_lock, pthread_spinlock_t, SPINNING, )
WRAP_TRY_LOCK(pthread_spin_trylock, pthread_spinlock_t, SPINNING, )
WRAP_UNLOCK(pthread_spin_unlock, pthread_spinlock_t, SPINNING, )

WRAP_LOCK(mtx_lock, mtx_t, MUTEX, in_c11_terms)
WRAP_TIMED_LOCK(mtx_timedlock, mtx_t, MUTEX, in_c11_terms)
WRAP_TRY_LOCK(mtx_trylock, mtx_t, MUTEX, in_c11_terms)
WRAP_UNLOCK(mtx_unlock, mtx_t, MUTEX, in_c11_terms)
// clang-format on

WRAP(int, ftrylockfile, (FILE * stream), (stream),
     (stream_prepare(CALLER), stream_count_if_taken(REAL(ftrylockfile)(stream))))

// As `take`, but a stream has no timed wait, so this polls where that one would wait in pieces.
static void take_stream(FILE *stream, const void *caller)
{
    for (uint64_t nap = SPINLOCK_NAP;; nap = earlier_of(nap + nap / 4, LOCK_PATIENCE)) {
        stream_prepare(caller);
        if (!lock_holder_may_need_thread(caller))
            break;
        if (stream_count_if_taken(REAL(ftrylockfile)(stream)) == 0)
            return;
        struct timespec length = clock_timespec(nap);
        system_call(SYS_nanosleep, (long)&length, 0, 0, 0);
        preempt_take_deferred();
        // It waits where it has been put, since stream_prepare would take the thread straight back.
        if (member_is_spare(lowest_member(this_member()))) {
            REAL(flockfile)(stream);
            REAL(funlockfile)(stream);
        }
    }
    REAL(flockfile)(stream);
    stream_count_if_taken(0);
}

WRAPPER void flockfile(FILE *stream)
{
    if (IS_WATCHED())
        take_stream(stream, CALLER);
    else
        REAL(flockfile)(stream);
}

WRAPPER void funlockfile(FILE *stream)
{
    REAL(funlockfile)(stream);
    if (IS_WATCHED())
        stream_count_released();
}
