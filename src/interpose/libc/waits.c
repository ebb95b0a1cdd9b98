// Waits for other threads: conditions, joins, barriers and futexes.
#include "base/system.h"
#include "interpose/libc/locks.h"
#include "interpose/libc/slices.h"
#include "sched/core/binding.h"
#include "sched/core/claim.h"
#include "sched/spare/spare.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

// Another process's signal is not counted, so a wait in slices ends this often, as POSIX allows.
#define LONGEST_WAIT_IN_SLICES SECOND

enum { SIGNAL_COUNTERS = 61, STILL_WAITING = -1 };

// Between two slices a waiter is not on its condition, and would miss a signal. So signals are also counted here.
static struct signal_counter {
    atomic_uint waiters, signals;
} signal_counters[SIGNAL_COUNTERS];

static struct signal_counter *counter_of(const void *condition)
{
    return &signal_counters[(uintptr_t)condition / sizeof(void *) % SIGNAL_COUNTERS];
}

static void count_signal(const void *condition)
{
    if (unlikely(counter_of(condition)->waiters))
        counter_of(condition)->signals++;
}

struct condition_wait {
    pthread_cond_t *condition;
    pthread_mutex_t *mutex;
    clockid_t clock;
    const struct timespec *time; // null for none
    bool has_own_clock;          // the condition's, which `clock` only guesses
    const void *caller;
};

static int wait_one_slice(const struct condition_wait *wait, uint64_t deadline)
{
    struct timespec end = clock_timespec(earlier_of(clock_now() + BLOCKING_SLICE_MS * MILLISECOND, deadline));
    int result = BRIEFLY(AS_OWNER(pthread_cond_clockwait, wait->condition, wait->mutex, CLOCK_MONOTONIC, &end));
    if (result != ETIMEDOUT || !time_until(deadline))
        return result;
    if (blocking_would_strand()) {
        watched_mutex_unlock(wait->mutex);
        blocking_offer_thread();
        result = watched_mutex_lock(wait->mutex, wait->caller);
    }
    return result && result != ETIMEDOUT ? result : STILL_WAITING;
}

// The slices go on to the end: a signal that is sent without the mutex could slip in before a last, unlimited wait.
static int wait_in_slices(const struct condition_wait *wait, uint64_t deadline)
{
    struct signal_counter *counter = counter_of(wait->condition);
    uint64_t give_up = clock_now() + LONGEST_WAIT_IN_SLICES;
    counter->waiters++;
    unsigned signals = counter->signals;
    int result;
    do
        result = wait_one_slice(wait, deadline);
    while (result == STILL_WAITING && counter->signals == signals && time_until(give_up));
    counter->waiters--;
    return result == STILL_WAITING ? 0 : result;
}

static int wait_whole(const struct condition_wait *wait)
{
    if (!wait->time)
        return QUIETLY(AS_OWNER(pthread_cond_wait, wait->condition, wait->mutex));
    if (wait->has_own_clock)
        return QUIETLY(AS_OWNER(pthread_cond_timedwait, wait->condition, wait->mutex, wait->time));
    return QUIETLY(AS_OWNER(pthread_cond_clockwait, wait->condition, wait->mutex, wait->clock, wait->time));
}

// The waiter lets go of its mutex, and so of the member's number: whoever is to signal may need that for the same
// mutex.
static int wait_for_condition(const struct condition_wait *wait)
{
    uint64_t deadline = may_offer_thread() ? deadline_at(wait->clock, wait->time) : 0;
    if (deadline)
        return wait_in_slices(wait, deadline);
    struct member *member = this_member();
    if (!member || !member_is_shared(member) || member->context->bound_tasks ||
        (preempt_holds_now() & HOLD_ANY) != HOLD_LOCK)
        return wait_whole(wait);
    claim_abandon(member);
    int result = wait_whole(wait);
    preempt_hold(-HOLD_LOCK);
    bool may_keep = (result != 0 && result != ETIMEDOUT) || lock_may_keep(wait->caller);
    preempt_hold(HOLD_LOCK);
    lock_settle();
    if (may_keep)
        return result;
    watched_mutex_unlock(wait->mutex);
    int again = watched_mutex_lock(wait->mutex, wait->caller);
    return again ? again : result;
}

// No call tells a condition's clock. The two differ by decades, so the time itself does.
static clockid_t likely_clock(const struct timespec *time)
{
    enum { DECADE = 10 * 365 * 24 * 3600 };
    return time && (uint64_t)time->tv_sec < clock_now() / SECOND + DECADE ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

// In glibc C11's types are POSIX's.
static int wait_for_c11_condition(cnd_t *condition, mtx_t *mutex, const struct timespec *time, const void *caller)
{
    int result = wait_for_condition(&(struct condition_wait){(pthread_cond_t *)condition, (pthread_mutex_t *)mutex,
                                                             CLOCK_REALTIME, time, .caller = caller});
    return result == 0 ? thrd_success : result == ETIMEDOUT ? thrd_timedout : thrd_error;
}

#define WRAP_SIGNAL(name, parameters)                                                                                  \
    WRAPPER int name parameters                                                                                        \
    {                                                                                                                  \
        count_signal(condition);                                                                                       \
        return REAL(name)(condition);                                                                                  \
    }

static int join(pthread_t thread, void **value)
{
    for (struct slices slices = {.deadline = NEVER}; next_slice(&slices);) {
        int result = BRIEFLY(pthread_clockjoin_np(thread, value, CLOCK_MONOTONIC, &slices.end));
        if (result != ETIMEDOUT)
            return result;
    }
    return QUIETLY(REAL(pthread_join)(thread, value));
}

// For waits that cannot be left and entered again.
static void offer_once(void)
{
    if (may_offer_thread())
        blocking_offer_thread();
}

// clang-format off
WRAP(int, pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex),
     wait_for_condition(&(struct condition_wait){condition, mutex, .caller = CALLER}))
WRAP(int, pthread_cond_timedwait, (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *time),
     (condition, mutex, time),
     wait_for_condition(&(struct condition_wait){condition, mutex, likely_clock(time), time, true, CALLER}))
WRAP(int, pthread_cond_clockwait,
     (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time),
     (condition, mutex, clock, time),
     wait_for_condition(&(struct condition_wait){condition, mutex, clock, time, .caller = CALLER}))
WRAP(int, cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex),
     wait_for_c11_condition(condition, mutex, NULL, CALLER))
WRAP(int, cnd_timedwait, (cnd_t *condition, mtx_t *mutex, const struct timespec *time), (condition, mutex, time),
     wait_for_c11_condition(condition, mutex, time, CALLER))
WRAP_SIGNAL(pthread_cond_signal, (pthread_cond_t *condition))
WRAP_SIGNAL(pthread_cond_broadcast, (pthread_cond_t *condition))
WRAP_SIGNAL(cnd_signal, (cnd_t *condition))
WRAP_SIGNAL(cnd_broadcast, (cnd_t *condition))

WRAP(int, pthread_join, (pthread_t thread, void **value), (thread, value), join(thread, value))
WRAP(int, pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier),
     (offer_once(), QUIETLY(REAL(pthread_barrier_wait)(barrier))))
WRAP(int, sched_yield, (void), (), (offer_once(), REAL(sched_yield)()))
// clang-format on

static long wait_one_futex_slice(const long *arguments, long bits, uint64_t deadline)
{
    uint64_t end = blocking_would_strand() ? clock_now() + BLOCKING_SLICE_MS * MILLISECOND : NEVER;
    struct timespec until = clock_timespec(earlier_of(end, deadline));
    long operation = FUTEX_WAIT_BITSET | (arguments[1] & FUTEX_PRIVATE_FLAG);
    long outcome = BRIEFLY(system_call6(SYS_futex, arguments[0], operation, arguments[2], (long)&until, 0, bits));
    if (outcome == -ETIMEDOUT)
        blocking_offer_thread();
    return outcome;
}

// C++ waits for futures, latches and atomics through syscall(). A futex wait may end for no reason, so one slice and
// one offer will do, unless its timeout is relative: a caller that tries again may start that afresh, for ever.
// Returns false if the real call must be made.
static bool wait_for_futex(const long *arguments, long *result)
{
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || !may_offer_thread())
        return false;
    const struct timespec *time = (const struct timespec *)arguments[3];
    clockid_t clock = arguments[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    uint64_t deadline = command == FUTEX_WAIT ? deadline_after(time) : deadline_at(clock, time);
    if (time_until(deadline) <= BLOCKING_SLICE_MS * MILLISECOND)
        return false;
    long bits = command == FUTEX_WAIT ? FUTEX_BITSET_MATCH_ANY : arguments[5];
    bool must_go_on = command == FUTEX_WAIT && time;
    long outcome;
    do
        outcome = wait_one_futex_slice(arguments, bits, deadline);
    while (outcome == -ETIMEDOUT && must_go_on && time_until(deadline));
    *result = outcome == 0 || (outcome == -ETIMEDOUT && !must_go_on) ? 0 : libc_fail((int)-outcome);
    return true;
}

static bool makes_or_ends_thread(long number)
{
    return number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork ||
           number == SYS_exit || number == SYS_rt_sigreturn;
}

WRAPPER long syscall(long number, ...)
{
    long a[6], result;
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT_OF(a); i++)
        a[i] = va_arg(list, long);
    va_end(list);
    bool is_watched = IS_WATCHED();
    if (is_watched && makes_or_ends_thread(number))
        spare_shed_lightness();
    if (!is_watched || makes_or_ends_thread(number))
        return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if ((number == SYS_gettid || number == SYS_getcpu) && preempt_caller_is_program(CALLER))
        bind_running_task(REFUSAL_THREAD_QUERY);
    if (number == SYS_futex && wait_for_futex(a, &result))
        return result;
    return QUIETLY(REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]));
}
