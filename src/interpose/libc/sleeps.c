// Sleeps, and waits for descriptors. A sleep suspends an untied task where that is allowed, and frees the thread.
#include "interpose/libc/slices.h"
#include "sched/task/polling.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <threads.h>
#include <unistd.h>

_Noreturn void __chk_fail(void);
int __poll_chk(struct pollfd *files, nfds_t count, int timeout, size_t size);
int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *length, const sigset_t *mask, size_t size);

// Returns 0 or an error number.
static int sleep_until(uint64_t deadline)
{
    enum sleep_outcome outcome = task_sleep_until(deadline);
    if (outcome != SLEEP_MUST_BLOCK)
        return outcome == SLEEP_IS_OVER ? 0 : EINTR;
    for (struct slices slices = {.deadline = deadline}; next_slice(&slices);) {
        int error = BRIEFLY(REAL(clock_nanosleep)(CLOCK_MONOTONIC, TIMER_ABSTIME, &slices.end, NULL));
        if (error)
            return error;
    }
    // Even a short sleep lets others run: a loop of them may be waiting for one.
    if (may_offer_thread())
        blocking_offer_thread();
    struct timespec end = clock_timespec(deadline);
    return QUIETLY(REAL(clock_nanosleep)(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL));
}

static int sleep_on(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
    if (!timespec_is_valid(time) || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
        return QUIETLY(REAL(clock_nanosleep)(clock, flags, time, left));
    if (flags & TIMER_ABSTIME) { // the clock may be set back meanwhile
        int error = sleep_until(deadline_at(clock, time));
        return error || clock == CLOCK_MONOTONIC ? error : QUIETLY(REAL(clock_nanosleep)(clock, flags, time, NULL));
    }
    uint64_t deadline = deadline_after(time);
    int error = sleep_until(deadline);
    if (error && left)
        *left = clock_timespec(time_until(deadline));
    return error;
}

static int sleep_for(const struct timespec *length, struct timespec *left)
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

// A timeout as it shrinks over slices.
struct timeout {
    struct slices slices;
    struct timespec left;
    const struct timespec *given;
};

static struct timeout timeout_of(const struct timespec *length)
{
    return (struct timeout){.slices.deadline = deadline_after(length), .given = length};
}

static const struct timespec *timeout_left(struct timeout *timeout)
{
    if (!timeout->given || !timeout->slices.has_begun)
        return timeout->given;
    timeout->left = clock_timespec(time_until(timeout->slices.deadline));
    return &timeout->left;
}

// A wait for no descriptor is an old way to sleep.
static bool is_sleep(bool has_files, const struct timespec *length, const sigset_t *mask)
{
    return !has_files && !mask && timespec_is_valid(length) && (length->tv_sec || length->tv_nsec);
}

static int wait_by_poll(struct pollfd *files, nfds_t count, const struct timespec *length, const sigset_t *mask)
{
    if (is_sleep(count, length, mask))
        return sleep_for(length, NULL);
    struct timeout timeout = timeout_of(length);
    while (next_slice(&timeout.slices)) {
        int result = BRIEFLY(REAL(ppoll)(files, count, &timeout.slices.length, mask));
        if (result)
            return result;
    }
    return QUIETLY(REAL(ppoll)(files, count, timeout_left(&timeout), mask));
}

static int wait_by_poll_ms(struct pollfd *files, nfds_t count, int milliseconds)
{
    struct timespec length = clock_timespec((uint64_t)milliseconds * MILLISECOND);
    return wait_by_poll(files, count, milliseconds < 0 ? NULL : &length, NULL);
}

static struct pollfd *checked(struct pollfd *files, nfds_t count, size_t size)
{
    if (size / sizeof *files < count)
        __chk_fail();
    return files;
}

// A slice that times out clears the sets, so it works on copies.
static int select_one_slice(int count, fd_set *sets[3], const struct timespec *length, const sigset_t *mask)
{
    fd_set copies[3], *used[3];
    size_t size = align_up((size_t)count, NFDBITS) / 8;
    for (int i = 0; i < 3; i++)
        used[i] = sets[i] ? memcpy(&copies[i], sets[i], size) : NULL;
    int result = BRIEFLY(REAL(pselect)(count, used[0], used[1], used[2], length, mask));
    for (int i = 0; i < 3 && result > 0; i++)
        if (sets[i])
            memcpy(sets[i], used[i], size);
    return result;
}

static int wait_by_pselect(int count, fd_set *sets[3], const struct timespec *length, const sigset_t *mask)
{
    if (is_sleep(count, length, mask))
        return sleep_for(length, NULL);
    struct timeout timeout = timeout_of(length);
    while (count >= 0 && count <= FD_SETSIZE && next_slice(&timeout.slices)) {
        int result = select_one_slice(count, sets, &timeout.slices.length, mask);
        if (result)
            return result;
    }
    return QUIETLY(REAL(pselect)(count, sets[0], sets[1], sets[2], timeout_left(&timeout), mask));
}

// Linux leaves in the timeout what was not used.
static int wait_by_select(int count, fd_set *sets[3], struct timeval *time)
{
    if (!time)
        return wait_by_pselect(count, sets, NULL, NULL);
    if (time->tv_sec < 0 || time->tv_sec > INT32_MAX || time->tv_usec < 0 || time->tv_usec >= 1000000)
        return QUIETLY(REAL(select)(count, sets[0], sets[1], sets[2], time));
    struct timespec length = {time->tv_sec, time->tv_usec * 1000};
    uint64_t deadline = deadline_after(&length);
    int result = wait_by_pselect(count, sets, &length, NULL);
    length = clock_timespec(time_until(deadline));
    *time = (struct timeval){length.tv_sec, length.tv_nsec / 1000};
    return result;
}

static int wait_by_epoll(int set, struct epoll_event *events, int most, int milliseconds, const sigset_t *mask)
{
    struct slices slices = {.deadline = milliseconds < 0 ? NEVER : clock_now() + (uint64_t)milliseconds * MILLISECOND};
    while (next_slice(&slices)) {
        int result = BRIEFLY(REAL(epoll_pwait)(set, events, most, (int)(slices.length.tv_nsec / MILLISECOND), mask));
        if (result)
            return result;
    }
    if (slices.has_begun && milliseconds > 0)
        milliseconds = (int)((time_until(slices.deadline) + MILLISECOND - 1) / MILLISECOND);
    return QUIETLY(REAL(epoll_pwait)(set, events, most, milliseconds, mask));
}

// clang-format off
WRAP(int, clock_nanosleep, (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
     (clock, flags, time, left), sleep_on(clock, flags, time, left))
WRAP(int, nanosleep, (const struct timespec *length, struct timespec *left), (length, left), sleep_for(length, left))
WRAP(int, usleep, (useconds_t count), (count), sleep_microseconds(count))
WRAP(unsigned, sleep, (unsigned count), (count), sleep_seconds(count))
WRAP(int, thrd_sleep, (const struct timespec *length, struct timespec *left), (length, left), sleep_c11(length, left))

WRAP(int, poll, (struct pollfd *files, nfds_t count, int timeout), (files, count, timeout),
     wait_by_poll_ms(files, count, timeout))
WRAP(int, __poll_chk, (struct pollfd *files, nfds_t count, int timeout, size_t size), (files, count, timeout, size),
     wait_by_poll_ms(checked(files, count, size), count, timeout))
WRAP(int, ppoll, (struct pollfd *files, nfds_t count, const struct timespec *length, const sigset_t *mask),
     (files, count, length, mask), wait_by_poll(files, count, length, mask))
WRAP(int, __ppoll_chk,
     (struct pollfd *files, nfds_t count, const struct timespec *length, const sigset_t *mask, size_t size),
     (files, count, length, mask, size), wait_by_poll(checked(files, count, size), count, length, mask))
WRAP(int, select, (int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *time),
     (count, reads, writes, errors, time), wait_by_select(count, (fd_set *[]){reads, writes, errors}, time))
WRAP(int, pselect,
     (int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *length, const sigset_t *mask),
     (count, reads, writes, errors, length, mask),
     wait_by_pselect(count, (fd_set *[]){reads, writes, errors}, length, mask))
WRAP(int, epoll_wait, (int set, struct epoll_event *events, int most, int timeout), (set, events, most, timeout),
     wait_by_epoll(set, events, most, timeout, NULL))
WRAP(int, epoll_pwait, (int set, struct epoll_event *events, int most, int timeout, const sigset_t *mask),
     (set, events, most, timeout, mask), wait_by_epoll(set, events, most, timeout, mask))
#if __GLIBC_PREREQ(2, 35)
WRAP_QUIETLY(int, epoll_pwait2,
             (int set, struct epoll_event *events, int most, const struct timespec *length, const sigset_t *mask),
             (set, events, most, length, mask))
#endif
// clang-format on
