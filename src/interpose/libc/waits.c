// Conditions, and the waits that a program makes through sched_yield or syscall.
#include "interpose/libc/locks.h"
#include "sched/core/binding.h"
#include "sched/spare/spare.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

struct condition_wait {
    pthread_cond_t *condition;
    pthread_mutex_t *mutex;
    clockid_t clock;
    const struct timespec *time; // null for none
    bool has_own_clock;          // the condition's, in place of `clock`
    const void *caller;
};

static int wait_whole(const struct condition_wait *wait)
{
    if (!wait->time)
        return QUIETLY(AS_OWNER(pthread_cond_wait, wait->condition, wait->mutex));
    if (wait->has_own_clock)
        return QUIETLY(AS_OWNER(pthread_cond_timedwait, wait->condition, wait->mutex, wait->time));
    return QUIETLY(AS_OWNER(pthread_cond_clockwait, wait->condition, wait->mutex, wait->clock, wait->time));
}

// Waiters that have let go of their member's number. One of them could take a signal and then not get the number back,
// from a task that waits for that very signal. So while there are any, a signal wakes all, as POSIX allows.
static atomic_uint *doubtful_waiters(const void *condition)
{
    enum { BITS = 8 }; // conditions that share a count only wake more than they need
    static atomic_uint counts[1 << BITS];
    return &counts[(uintptr_t)condition * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BITS)];
}

WRAPPER int pthread_cond_signal(pthread_cond_t *condition)
{
    return unlikely(atomic_load(doubtful_waiters(condition))) ? pthread_cond_broadcast(condition)
                                                              : REAL(pthread_cond_signal)(condition);
}

WRAPPER int cnd_signal(cnd_t *condition)
{
    return unlikely(atomic_load(doubtful_waiters(condition))) ? cnd_broadcast(condition) : REAL(cnd_signal)(condition);
}

static int wait_for_condition(const struct condition_wait *wait)
{
    if (!condition_lets_go())
        return wait_whole(wait);
    atomic_fetch_add(doubtful_waiters(wait->condition),
                     1); // under the mutex, and so before any signal that is meant for it
    int result = wait_whole(wait);
    atomic_fetch_sub(doubtful_waiters(wait->condition), 1);
    if (condition_may_keep(result, wait->caller))
        return result;
    watched_mutex_unlock(wait->mutex);
    int again = watched_mutex_lock(wait->mutex, wait->caller);
    return again ? again : result;
}

// In glibc C11's types are POSIX's.
static int wait_for_c11_condition(cnd_t *condition, mtx_t *mutex, const struct timespec *time, const void *caller)
{
    int result = wait_for_condition(&(struct condition_wait){(pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
                                                             CLOCK_REALTIME, time, true, caller});
    return result == 0 ? thrd_success : result == ETIMEDOUT ? thrd_timedout : thrd_error;
}

// clang-format off
WRAP(int, pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex),
     wait_for_condition(&(struct condition_wait){condition, mutex, .caller = CALLER}))
WRAP(int, pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *time),
     (condition, mutex, time),
     wait_for_condition(&(struct condition_wait){condition, mutex, CLOCK_REALTIME, time, true, CALLER}))
WRAP(int, pthread_cond_clockwait,
     (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time),
     (condition, mutex, clock, time),
     wait_for_condition(&(struct condition_wait){condition, mutex, clock, time, .caller = CALLER}))
WRAP(int, cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex),
     wait_for_c11_condition(condition, mutex, NULL, CALLER))
WRAP(int, cnd_timedwait, (cnd_t *condition, mtx_t *mutex, const struct timespec *time), (condition, mutex, time),
     wait_for_c11_condition(condition, mutex, time, CALLER))
WRAP(int, sched_yield, (void), (), (own_thread_before(TOUCH_BLOCKING), REAL(sched_yield)()))
// clang-format on

#ifndef SYS_clone3
#define SYS_clone3 435
#endif

static bool makes_or_ends_thread(long number)
{
    return number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork ||
           number == SYS_exit || number == SYS_rt_sigreturn;
}

WRAPPER long syscall(long number, ...)
{
    long a[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = va_arg(list, long);
    va_end(list);
    bool is_watched = IS_WATCHED();
    // libnuma changes the thread on the program's behalf.
    if (is_watched && (makes_or_ends_thread(number) || number == SYS_sched_setaffinity || number == SYS_set_mempolicy))
        own_thread_before(TOUCH_LASTING);
    if (is_watched && makes_or_ends_thread(number))
        spare_shed_lightness();
    if (!is_watched || makes_or_ends_thread(number))
        return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if ((number == SYS_gettid || number == SYS_getcpu) && preempt_caller_is_program(CALLER))
        bind_running_task_at(REFUSAL_THREAD_QUERY, __func__, CALLER);

    return QUIETLY(REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]));
}
