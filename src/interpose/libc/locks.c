// A task counts as bound while it holds a lock, whoever took it on its behalf: a Fortran I/O statement holds a mutex
// from its first call of the runtime to its last.
#include "sched/nested/locks.h"
#include "interpose/libc/slices.h"
#include "sched/core/binding.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <threads.h>

// The library takes none of these locks. A call that returns to it is the last jump of a callback, such as a copy
// constructor's unlock, and must be counted.
#undef IS_WATCHED
#define IS_WATCHED() (THREAD_LOCAL_READ(preempt_target) != NULL)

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

// Whether a lock, while it is held, tells its owner by the thread. Members of nested teams share threads.
static bool mutex_knows_owner(const void *mutex)
{
    int kind = __atomic_load_n(&((const pthread_mutex_t *)mutex)->__data.__kind, __ATOMIC_RELAXED);
    return kind & (PTHREAD_MUTEX_RECURSIVE | PTHREAD_MUTEX_ERRORCHECK);
}

static bool rwlock_knows_owner(const void *lock)
{
    return __atomic_load_n(&((const pthread_rwlock_t *)lock)->__data.__cur_writer, __ATOMIC_RELAXED);
}

static bool spin_knows_owner(const volatile void *lock)
{
    (void)lock;
    return false;
}

#define KNOWS_OWNER(lock)                                                                                              \
    _Generic(lock, pthread_rwlock_t *                                                                                  \
             : rwlock_knows_owner, pthread_spinlock_t *                                                                \
             : spin_knows_owner, default                                                                               \
             : mutex_knows_owner)(lock)
#define IS_HELD_NEARBY(lock) (unlikely(KNOWS_OWNER(lock)) && lock_is_with_other_strand((const void *)(lock)))
#define RESULT_FOR(lock, posix, c11) _Generic(lock, mtx_t * : (c11), default : (posix))

#define NOTE_IF_TAKEN(lock, result)                                                                                    \
    __extension__({                                                                                                    \
        int result_ = count_if_taken(result);                                                                          \
        if (result_ == 0 && unlikely(KNOWS_OWNER(lock)))                                                               \
            strand_note_lock((const void *)(lock));                                                                    \
        result_;                                                                                                       \
    })

// The lock may be gone as soon as it is released.
#define RELEASE(name, lock)                                                                                            \
    (KNOWS_OWNER(lock) ? strand_forget_lock((const void *)(lock)) : (void)0, count_if_released(REAL(name)(lock)))

// EBUSY if the real call must still be made.
#define TRY_IN_SLICES(try_lock, clock_lock, lock, due)                                                                 \
    __extension__({                                                                                                    \
        int taken_ = IS_HELD_NEARBY(lock) ? EBUSY : REAL(try_lock)(lock);                                              \
        for (struct slices slices_ = {.deadline = (due), .reason = BLOCKED_FOR_A_WHILE};                               \
             taken_ == EBUSY && next_slice(&slices_);) {                                                               \
            prepare_to_lock(); /* it may have come back from the slice as a guest */                                   \
            taken_ = IS_HELD_NEARBY(lock) ? EBUSY : BRIEFLY(REAL(clock_lock)(lock, CLOCK_MONOTONIC, &slices_.end));    \
            taken_ = taken_ == ETIMEDOUT ? EBUSY : taken_;                                                             \
        }                                                                                                              \
        taken_ == EINVAL ? EBUSY : taken_; /* some kinds of mutex refuse the clock */                                  \
    })

static int try_mutex(pthread_mutex_t *mutex, uint64_t deadline)
{
    if (unlikely(mutex_knows_owner(mutex)))
        strand_return_to_owner(__atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED));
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

#define TAKE(lock, attempt, real_call)                                                                                 \
    __extension__({                                                                                                    \
        prepare_to_lock();                                                                                             \
        int outcome_ = (attempt);                                                                                      \
        NOTE_IF_TAKEN(lock, outcome_ == EBUSY ? QUIETLY(real_call) : outcome_);                                        \
    })

int watched_mutex_lock(pthread_mutex_t *mutex)
{
    return TAKE(mutex, try_mutex(mutex, NEVER), REAL(pthread_mutex_lock)(mutex));
}

int watched_mutex_unlock(pthread_mutex_t *mutex)
{
    return RELEASE(pthread_mutex_unlock, mutex);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `type` is one
#define OR_TIME_OUT(call) (IS_HELD_NEARBY(lock) ? RESULT_FOR(lock, ETIMEDOUT, thrd_timedout) : (call))
#define OR_REFUSE(call) (IS_HELD_NEARBY(lock) ? RESULT_FOR(lock, EBUSY, thrd_busy) : (call))
#define WRAP_LOCK(name, type, attempt) WRAP(int, name, (type * lock), (lock), TAKE(lock, attempt, REAL(name)(lock)))
#define WRAP_TIMED_LOCK(name, type, attempt)                                                                           \
    WRAP(int, name, (type * lock, const struct timespec *time), (lock, time),                                          \
         TAKE(lock, attempt(lock, deadline_at(CLOCK_REALTIME, time)), OR_TIME_OUT(REAL(name)(lock, time))))
#define WRAP_CLOCK_LOCK(name, type, attempt)                                                                           \
    WRAP(int, name, (type * lock, clockid_t clock, const struct timespec *time), (lock, clock, time),                  \
         TAKE(lock, attempt(lock, deadline_at(clock, time)), OR_TIME_OUT(REAL(name)(lock, clock, time))))
#define WRAP_TRY_LOCK(name, type)                                                                                      \
    WRAP(int, name, (type * lock), (lock), (prepare_to_lock(), NOTE_IF_TAKEN(lock, OR_REFUSE(REAL(name)(lock)))))
#define WRAP_UNLOCK(name, type) WRAP(int, name, (type * lock), (lock), RELEASE(name, lock))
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
static int count_stream_if_taken(FILE *stream, int result)
{
    if (count_if_taken(result) == 0) {
        preempt_hold(HOLD_SECTION);
        strand_note_lock(stream);
    }
    return result;
}

WRAP(int, ftrylockfile, (FILE * stream), (stream),
     (prepare_to_lock(),
      count_stream_if_taken(stream, lock_is_with_other_strand(stream) ? EBUSY : REAL(ftrylockfile)(stream))))

WRAPPER void flockfile(FILE *stream)
{
    bool is_watched = IS_WATCHED();
    if (is_watched)
        prepare_to_lock();
    while (is_watched && lock_is_with_other_strand(stream) && may_offer_thread())
        blocking_offer_thread(BLOCKED_FOR_A_WHILE);
    REAL(flockfile)(stream);
    if (is_watched)
        count_stream_if_taken(stream, 0);
}

WRAPPER void funlockfile(FILE *stream)
{
    REAL(funlockfile)(stream);
    if (IS_WATCHED()) {
        strand_forget_lock(stream);
        preempt_release(HOLD_SECTION);
        preempt_release(HOLD_LOCK);
    }
}
