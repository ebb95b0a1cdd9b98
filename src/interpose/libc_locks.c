// A task counts as bound while it holds a lock, whoever took it on its behalf: a Fortran I/O statement holds a mutex
// from its first call of the runtime to its last.
//
// pthread_once and call_once need no wrappers. Their own frames are on the stack while the callback runs.
#include "interpose/libc_slices.h"
#include "sched/binding.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <threads.h>

enum { SPINS_BETWEEN_OFFERS = 1 << 12 };

_Static_assert(thrd_success == 0, "C11's calls share the code for POSIX's");

static int count_if_taken(int result)
{
    if (result == 0 || result == EOWNERDEAD)
        preempt_hold(HOLD_LOCK);
    return result;
}

static int count_if_released(int result)
{
    if (result == 0)
        preempt_release(HOLD_LOCK);
    return result;
}

// EBUSY if the real call must still be made.
#define TRY_IN_SLICES(try_lock, clock_lock, lock, due)                                                                 \
    __extension__({                                                                                                    \
        int taken_ = REAL(try_lock)(lock);                                                                             \
        for (struct slices slices_ = {.deadline = (due), .reason = BLOCKED_FOR_A_WHILE};                               \
             taken_ == EBUSY && next_slice(&slices_);) {                                                               \
            prepare_to_lock(); /* it may have come back from the slice as a guest */                                   \
            taken_ = QUIETLY(REAL(clock_lock)(lock, CLOCK_MONOTONIC, &slices_.end));                                   \
            taken_ = taken_ == ETIMEDOUT ? EBUSY : taken_;                                                             \
        }                                                                                                              \
        taken_ == EINVAL ? EBUSY : taken_; /* some kinds of mutex refuse the clock */                                  \
    })

static int try_mutex(pthread_mutex_t *mutex, uint64_t deadline)
{
    return TRY_IN_SLICES(pthread_mutex_trylock, pthread_mutex_clocklock, mutex, deadline);
}

static int try_reading(pthread_rwlock_t *lock, uint64_t deadline)
{
    return TRY_IN_SLICES(pthread_rwlock_tryrdlock, pthread_rwlock_clockrdlock, lock, deadline);
}

static int try_writing(pthread_rwlock_t *lock, uint64_t deadline)
{
    return TRY_IN_SLICES(pthread_rwlock_trywrlock, pthread_rwlock_clockwrlock, lock, deadline);
}

// In glibc a C11 mutex is a POSIX one.
static int try_c11(mtx_t *mutex, uint64_t deadline)
{
    return try_mutex((pthread_mutex_t *)mutex, deadline) == 0 ? thrd_success : EBUSY;
}

static int try_spinning(pthread_spinlock_t *lock)
{
    for (unsigned spins = 1; REAL(pthread_spin_trylock)(lock) != 0; spins++) {
        cpu_relax();
        if (spins % SPINS_BETWEEN_OFFERS)
            continue;
        if (!may_offer_thread())
            return EBUSY;
        blocking_offer_thread(BLOCKED_FOR_A_WHILE);
        prepare_to_lock();
    }
    return 0;
}

#define TAKE(attempt, real_call)                                                                                       \
    __extension__({                                                                                                    \
        prepare_to_lock();                                                                                             \
        int outcome_ = (attempt);                                                                                      \
        count_if_taken(outcome_ == EBUSY ? QUIETLY(real_call) : outcome_);                                             \
    })

int watched_mutex_lock(pthread_mutex_t *mutex)
{
    return TAKE(try_mutex(mutex, NEVER), REAL(pthread_mutex_lock)(mutex));
}

int watched_mutex_unlock(pthread_mutex_t *mutex)
{
    return count_if_released(REAL(pthread_mutex_unlock)(mutex));
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is one
#define WRAP_LOCK(name, type, attempt) WRAP(int, name, (type * lock), (lock), TAKE(attempt, REAL(name)(lock)))
#define WRAP_TIMED_LOCK(name, type, attempt)                                                                           \
    WRAP(int, name, (type * lock, const struct timespec *time), (lock, time),                                          \
         TAKE(attempt(lock, deadline_at(CLOCK_REALTIME, time)), REAL(name)(lock, time)))
#define WRAP_CLOCK_LOCK(name, type, attempt)                                                                           \
    WRAP(int, name, (type * lock, clockid_t clock, const struct timespec *time), (lock, clock, time),                  \
         TAKE(attempt(lock, deadline_at(clock, time)), REAL(name)(lock, clock, time)))
#define WRAP_TRY_LOCK(name, type)                                                                                      \
    WRAP(int, name, (type * lock), (lock), (prepare_to_lock(), count_if_taken(REAL(name)(lock))))
#define WRAP_UNLOCK(name, type) WRAP(int, name, (type * lock), (lock), count_if_released(REAL(name)(lock)))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP(int, pthread_mutex_lock, (pthread_mutex_t *lock), (lock), watched_mutex_lock(lock))
WRAP_TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t, try_mutex)
WRAP_CLOCK_LOCK(pthread_mutex_clocklock, pthread_mutex_t, try_mutex)
WRAP_TRY_LOCK(pthread_mutex_trylock, pthread_mutex_t)
WRAP_UNLOCK(pthread_mutex_unlock, pthread_mutex_t)

WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, try_reading(lock, NEVER))
WRAP_TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t, try_reading)
WRAP_CLOCK_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t, try_reading)
WRAP_TRY_LOCK(pthread_rwlock_tryrdlock, pthread_rwlock_t)
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, try_writing(lock, NEVER))
WRAP_TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t, try_writing)
WRAP_CLOCK_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t, try_writing)
WRAP_TRY_LOCK(pthread_rwlock_trywrlock, pthread_rwlock_t)
WRAP_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)

WRAP_LOCK(pthread_spin_lock, pthread_spinlock_t, try_spinning(lock))
WRAP_TRY_LOCK(pthread_spin_trylock, pthread_spinlock_t)
WRAP_UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

WRAP_LOCK(mtx_lock, mtx_t, try_c11(lock, NEVER))
WRAP_TIMED_LOCK(mtx_timedlock, mtx_t, try_c11)
WRAP_TRY_LOCK(mtx_trylock, mtx_t)
WRAP_UNLOCK(mtx_unlock, mtx_t)
// clang-format on

// A stream's lock belongs to the thread, and stdio takes it unseen. So no other context may run here even for a slice.
static int count_stream_if_taken(int result)
{
    if (count_if_taken(result) == 0)
        preempt_hold(HOLD_SECTION);
    return result;
}

WRAP(int, ftrylockfile, (FILE * stream), (stream),
     (prepare_to_lock(), count_stream_if_taken(REAL(ftrylockfile)(stream))))

EXPORTED void flockfile(FILE *stream)
{
    bool is_watched = IS_WATCHED();
    if (is_watched)
        prepare_to_lock();
    REAL(flockfile)(stream);
    if (is_watched)
        count_stream_if_taken(0);
}

EXPORTED void funlockfile(FILE *stream)
{
    REAL(funlockfile)(stream);
    if (IS_WATCHED()) {
        preempt_release(HOLD_SECTION);
        preempt_release(HOLD_LOCK);
    }
}
