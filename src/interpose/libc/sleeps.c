// A sleep suspends an untied task where that is allowed, and frees the thread.
#include "interpose/libc/sleeps.h"

#include "interpose/libc/real.h"
#include "sched/task/polling.h"

#include <errno.h>
#include <threads.h>
#include <unistd.h>

// Returns 0 or an error number.
static int sleep_until(uint64_t deadline)
{
    enum sleep_outcome outcome = task_sleep_until(deadline);
    if (outcome != SLEEP_MUST_BLOCK)
        return outcome == SLEEP_IS_OVER ? 0 : EINTR;
    struct timespec end = clock_timespec(deadline);
    return QUIETLY(REAL(clock_nanosleep)(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL));
}

static int sleep_on(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    if (!timespec_is_valid(time) || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
        return QUIETLY(REAL(clock_nanosleep)(clock, flags, time, left));
    if (flags & TIMER_ABSTIME) { // the clock may be set back meanwhile
        uint64_t now = clock_now_on(clock);
        int error = sleep_until(clock_now() + clock_length(time) - earlier_of(clock_length(time), now));
        return error || clock == CLOCK_MONOTONIC ? error : QUIETLY(REAL(clock_nanosleep)(clock, flags, time, NULL));
    }
    uint64_t deadline = clock_now() + clock_length(time);
    int error = sleep_until(deadline);
    if (error && left)
        *left = clock_timespec(clock_until(deadline));
    return error;
}

int sleep_for(const struct timespec *length, struct timespec *left)
{
    int error = sleep_on(CLOCK_MONOTONIC, 0, length, left);
    return error ? libc_fail(error) : 0;
}

static int sleep_microseconds(useconds_t count)
{
    struct timespec length = clock_timespec(count * MICROSECOND);
    return sleep_for(&length, NULL);
}

static unsigned sleep_seconds(unsigned count)
{
    struct timespec length = {.tv_sec = count};
    return sleep_for(&length, &length) ? (unsigned)length.tv_sec : 0;
}

static int sleep_c11(const struct timespec *length, struct timespec *left)
{
    int error = sleep_on(CLOCK_MONOTONIC, 0, length, left);
    return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

// clang-format off
WRAP(int, clock_nanosleep, (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
     (clock, flags, time, left), sleep_on(clock, flags, time, left))
WRAP(int, nanosleep, (const struct timespec *length, struct timespec *left), (length, left), sleep_for(length, left))
WRAP(int, usleep, (useconds_t count), (count), sleep_microseconds(count))
WRAP(unsigned, sleep, (unsigned count), (count), sleep_seconds(count))
WRAP(int, thrd_sleep, (const struct timespec *length, struct timespec *left), (length, left), sleep_c11(length, left))
// clang-format on
