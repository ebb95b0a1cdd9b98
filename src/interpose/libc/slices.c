#include "interpose/libc/slices.h"

#include "base/system.h"

#include <errno.h>
#include <signal.h>

// Most waits for a lock end sooner than a turn of another member would.
#define FIRST_SLICE (200 * MICROSECOND)

void begin_blocking_call(bool is_brief)
{
    preempt_blocking_begin(); // first, against watch_if_blocked
    if (unlikely(blocking_needs_watcher(is_brief)) && !preempt_is_in_unannounced_child() &&
        !preempt_caller_is_in_handler()) {
        int error = libc_errno();
        blocking_start_watcher();
        libc_fail(error);
    }
}

bool may_offer_thread(void)
{
    return blocking_would_strand() && !preempt_is_in_unannounced_child() && preempt_waiter_refusal() == NO_REFUSAL;
}

bool next_slice(struct slices *slices)
{
    if (!blocking_would_strand() || !time_until(slices->deadline))
        return false;
    if (slices->has_begun) {
        int error = libc_errno();
        blocking_offer_thread();
        libc_fail(error);
    } else if (!may_offer_thread()) {
        return false;
    }
    uint64_t length = slices->has_begun ? BLOCKING_SLICE_MS * MILLISECOND : FIRST_SLICE;
    length = earlier_of(length, time_until(slices->deadline));
    slices->length = clock_timespec(length);
    slices->end = clock_timespec(clock_now() + length);
    slices->has_begun = true;
    return true;
}

bool sleep_through_slice(const struct slices *slices)
{
    return BRIEFLY(system_call(SYS_nanosleep, (long)&slices->length, 0, 0, 0)) != -EINTR ||
           !program_wants_interruptions();
}

bool timespec_is_valid(const struct timespec *time)
{
    return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < (long)SECOND;
}

// Centuries count as a century.
static uint64_t nanoseconds_of(const struct timespec *time)
{
    return earlier_of((uint64_t)time->tv_sec, UINT32_MAX) * SECOND + (uint64_t)time->tv_nsec;
}

uint64_t deadline_after(const struct timespec *length)
{
    if (!length)
        return NEVER;
    return timespec_is_valid(length) ? clock_now() + nanoseconds_of(length) : 0;
}

uint64_t deadline_at(clockid_t clock, const struct timespec *time)
{
    if (!time)
        return NEVER;
    if (!timespec_is_valid(time) || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
        return 0;
    struct timespec now;
    clock_gettime(clock, &now);
    return clock_now() +
           (nanoseconds_of(time) > nanoseconds_of(&now) ? nanoseconds_of(time) - nanoseconds_of(&now) : 0);
}

uint64_t time_until(uint64_t deadline)
{
    uint64_t now = clock_now();
    return deadline > now ? deadline - now : 0;
}

// We cannot tell which signal it was.
bool program_wants_interruptions(void)
{
    const uint64_t faults = 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGILL | 1 << SIGABRT | 1 << SIGTRAP;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if ((number < SIGSYS && faults >> number & 1) || (number > SIGSYS && number < SIGRTMIN))
            continue;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
            !(action.sa_flags & SA_RESTART))
            return true;
    }
    return false;
}
