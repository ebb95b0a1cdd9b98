// poll, select and epoll_wait. A task that may give way looks without waiting, and is suspended until it is worth
// looking again.
#include "interpose/libc/giving_way.h"
#include "interpose/libc/sleeps.h"
#include "sched/blocking/descriptors.h"
#include "sched/blocking/proxy.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>

_Noreturn void __chk_fail(void);
int __poll_chk(struct pollfd *files, nfds_t count, int timeout, size_t size);
int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *length, const sigset_t *mask, size_t size);
int epoll_pwait2(int set, struct epoll_event *events, int most, const struct timespec *length, const sigset_t *mask);

// With more, a proxy's one call is cheaper than arming each.
enum { MOST_WATCHED = 16 };

struct poll_call {
    // Returns as a system call does.
    long (*make)(struct poll_call *call, const struct timespec *length);
    struct pollfd *files; // of which one is ready when the call would return
    size_t count;
    bool keeps_files; // else it looks their numbers up anew after each wait
    bool has_waited;
    struct descriptor_use *uses;
    size_t entered;
    uint64_t deadline;
    long result;
};

static void make_blocking(void *record)
{
    struct poll_call *call = record;
    struct timespec left = clock_timespec(clock_until(call->deadline));
    call->result = call->make(call, call->deadline == WITHOUT_RESTART ? NULL : &left);
}

static bool look(struct poll_call *call)
{
    call->result = QUIETLY(call->make(call, &(struct timespec){0}));
    return call->result;
}

static void leave_files(struct poll_call *call)
{
    while (call->entered)
        descriptor_leave(&call->uses[--call->entered]);
}

static bool enter_files(struct poll_call *call)
{
    for (const struct pollfd *file = call->files; file < call->files + call->count; file++) {
        struct descriptor_use *use = &call->uses[call->entered];
        *use = (struct descriptor_use){LINE_WATCHERS, .events = (uint16_t)file->events};
        if (file->fd >= 0 && !descriptor_enter(use, file->fd))
            return false;
        call->entered += file->fd >= 0;
    }
    return true;
}

// Returns false if waiting for the descriptors will not do.
static bool wait_and_look(struct poll_call *call)
{
    while (call->count <= MOST_WATCHED) {
        if (!call->keeps_files)
            leave_files(call);
        bool has_files = call->entered || enter_files(call);
        enum wait_end end = has_files ? descriptors_wait(call->uses, call->entered, call->deadline) : WAIT_REFUSED;
        if (look(call) || end == WAIT_TIMED_OUT)
            return true;
        if (end == WAIT_INTERRUPTED) {
            call->result = -EINTR;
            return true;
        }
        // select ignores some hang-ups, which would end every wait.
        if (end == WAIT_REFUSED || system_call(SYS_poll, (long)call->files, (long)call->count, 0, 0) > 0)
            break;
    }
    return false;
}

static void wait_aside(struct poll_call *call)
{
    struct descriptor_use uses[MOST_WATCHED];
    call->uses = uses;
    call->has_waited = true;
    if (!wait_and_look(call) && proxy_call(make_blocking, call, WITHOUT_RESTART) == WAIT_REFUSED)
        (void)QUIETLY((make_blocking(call), 0));
    leave_files(call);
    call->uses = NULL;
}

static int poll_aside(struct poll_call *call, const struct timespec *length)
{
    int errno_before = libc_errno();
    call->deadline = length ? clock_now() + clock_length(length) : WITHOUT_RESTART;
    if (!look(call) && task_can_give_way())
        wait_aside(call);
    else if (!call->result)
        (void)QUIETLY((make_blocking(call), 0));
    return (int)libc_result(call->result, errno_before);
}

// A mask is the thread's, so a call with one keeps it.
static bool waits(const struct timespec *length, const sigset_t *mask)
{
    return !mask && (!length || (timespec_is_valid(length) && (length->tv_sec || length->tv_nsec)));
}

static const struct timespec *length_of_ms(int milliseconds, struct timespec *room)
{
    *room = clock_timespec((uint64_t)milliseconds * MILLISECOND);
    return milliseconds < 0 ? NULL : room;
}

static long make_poll(struct poll_call *call, const struct timespec *length)
{
    return or_minus_errno(REAL(ppoll)(call->files, call->count, length, NULL));
}

// A wait for no descriptor is an old way to sleep.
static int wait_by_poll(bool may_give_way, struct pollfd *files, nfds_t count, const struct timespec *length,
                        const sigset_t *mask)
{
    if (!count && length && waits(length, mask))
        return sleep_for(length, NULL);
    if (count && may_give_way && waits(length, mask))
        return poll_aside(&(struct poll_call){make_poll, files, .count = count}, length);
    return QUIETLY(REAL(ppoll)(files, count, length, mask));
}

static struct pollfd *checked(struct pollfd *files, nfds_t count, size_t size)
{
    if (size / sizeof *files < count)
        __chk_fail();
    return files;
}

enum { SETS = 3 };

struct select_call {
    struct poll_call call;
    int count;
    fd_set *sets[SETS], asked[SETS];
    size_t size; // of each set: the kernel reads no further
};

static void restore_sets(struct select_call *select)
{
    for (size_t i = 0; i < SETS; i++)
        if (select->sets[i])
            memcpy(select->sets[i], &select->asked[i], select->size);
}

// Linux counts a descriptor that is closed during the wait as ready for everything.
static long keep_only_closed(struct select_call *select)
{
    long found = 0;
    for (int file = 0; file < select->count; file++) {
        for (size_t i = 0; i < SETS; i++) {
            if (!FD_ISSET(file, &select->asked[i]))
                continue;
            if (file_events(file, 0) & POLLNVAL)
                found++;
            else
                FD_CLR(file, select->sets[i]);
        }
    }
    return found;
}

static long make_select(struct poll_call *call, const struct timespec *length)
{
    struct select_call *select = (struct select_call *)call;
    long result = 0, closed = 0;
    do {
        restore_sets(select);
        result = or_minus_errno(
            REAL(pselect)(select->count, select->sets[0], select->sets[1], select->sets[2], length, NULL));
    } while (result == -EBADF && call->has_waited && !(closed = keep_only_closed(select)));
    return closed ? closed : result;
}

static int select_aside(int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *length)
{
    static const short events[SETS] = {POLLIN, POLLOUT, POLLPRI};
    // The sets may be shorter than such a count says, so we cannot keep a copy.
    if (count > FD_SETSIZE)
        return BY_PROXY_UNTIL(WITHOUT_RESTART, pselect, count, reads, writes, errors, length, NULL);
    struct pollfd files[MOST_WATCHED + 1];
    struct select_call select = {{make_select, .files = files}, count, .sets = {reads, writes, errors}};
    select.size = align_up((size_t)count, NFDBITS) / CHAR_BIT;
    for (size_t i = 0; i < SETS; i++)
        if (select.sets[i])
            memcpy(&select.asked[i], select.sets[i], select.size);
    for (int file = 0; file < count && select.call.count < COUNT_OF(files); file++) {
        short wanted = 0;
        for (size_t i = 0; i < SETS; i++)
            wanted = (short)(wanted | (FD_ISSET(file, &select.asked[i]) ? events[i] : 0));
        if (wanted)
            files[select.call.count++] = (struct pollfd){file, wanted, 0};
    }
    int result = poll_aside(&select.call, length);
    if (result < 0)
        restore_sets(&select);
    return result;
}

static int wait_by_pselect(bool may_give_way, int count, fd_set *reads, fd_set *writes, fd_set *errors,
                           const struct timespec *length, const sigset_t *mask)
{
    if (!count && length && waits(length, mask))
        return sleep_for(length, NULL);
    if (count > 0 && may_give_way && waits(length, mask))
        return select_aside(count, reads, writes, errors, length);
    return QUIETLY(REAL(pselect)(count, reads, writes, errors, length, mask));
}

// Linux leaves in the timeout what was not used.
static int wait_by_select(bool may_give_way, int count, fd_set *reads, fd_set *writes, fd_set *errors,
                          struct timeval *time)
{
    bool is_valid = time && time->tv_usec >= 0 && time->tv_usec < 1000000;
    struct timespec length = {is_valid ? time->tv_sec : 0, is_valid ? time->tv_usec * 1000 : 0};
    if ((count && !may_give_way) || !waits(time ? &length : NULL, NULL))
        return QUIETLY(REAL(select)(count, reads, writes, errors, time));
    uint64_t deadline = clock_now() + clock_length(&length);
    int result = wait_by_pselect(may_give_way, count, reads, writes, errors, time ? &length : NULL, NULL);
    struct timespec left = clock_timespec(clock_until(deadline));
    if (time)
        *time = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
    return result;
}

struct epoll_call {
    struct poll_call call;
    struct epoll_event *events;
    int most;
};

static long make_epoll(struct poll_call *call, const struct timespec *length)
{
    const struct epoll_call *epoll = (struct epoll_call *)call;
    uint64_t milliseconds = length ? clock_milliseconds(clock_length(length)) : 0;
    int timeout = length ? (int)earlier_of(milliseconds, INT_MAX) : -1;
    int set = call->entered ? descriptor_begin_call(call->uses, timeout) : call->files->fd;
    long result = or_minus_errno(REAL(epoll_wait)(set, epoll->events, epoll->most, timeout));
    if (call->entered)
        descriptor_end_call(call->uses);
    return result;
}

static int epoll_aside(int set, struct epoll_event *events, int most, const struct timespec *length)
{
    struct epoll_call epoll = {
        {make_epoll, &(struct pollfd){set, POLLIN, 0}, .count = 1, .keeps_files = true}, events, most};
    return poll_aside(&epoll.call, length);
}

#define MS(timeout) length_of_ms(timeout, &(struct timespec){0})

// clang-format off
WRAP(int, poll, (struct pollfd *files, nfds_t count, int timeout), (files, count, timeout),
     wait_by_poll(MAY_GIVE_WAY(), files, count, MS(timeout), NULL))
WRAP(int, __poll_chk, (struct pollfd *files, nfds_t count, int timeout, size_t size), (files, count, timeout, size),
     wait_by_poll(MAY_GIVE_WAY(), checked(files, count, size), count, MS(timeout), NULL))
WRAP(int, ppoll, (struct pollfd *files, nfds_t count, const struct timespec *length, const sigset_t *mask),
     (files, count, length, mask), wait_by_poll(MAY_GIVE_WAY(), files, count, length, mask))
WRAP(int, __ppoll_chk,
     (struct pollfd *files, nfds_t count, const struct timespec *length, const sigset_t *mask, size_t size),
     (files, count, length, mask, size), wait_by_poll(MAY_GIVE_WAY(), checked(files, count, size), count, length, mask))
WRAP(int, select, (int count, fd_set *reads, fd_set *writes, fd_set *errors, struct timeval *time),
     (count, reads, writes, errors, time), wait_by_select(MAY_GIVE_WAY(), count, reads, writes, errors, time))
WRAP(int, pselect,
     (int count, fd_set *reads, fd_set *writes, fd_set *errors, const struct timespec *length, const sigset_t *mask),
     (count, reads, writes, errors, length, mask),
     wait_by_pselect(MAY_GIVE_WAY(), count, reads, writes, errors, length, mask))
WRAP(int, epoll_wait, (int set, struct epoll_event *events, int most, int timeout), (set, events, most, timeout),
     timeout && MAY_GIVE_WAY() ? epoll_aside(set, events, most, MS(timeout))
                               : QUIETLY(REAL(epoll_wait)(set, events, most, timeout)))
WRAP(int, epoll_pwait, (int set, struct epoll_event *events, int most, int timeout, const sigset_t *mask),
     (set, events, most, timeout, mask),
     timeout && !mask && MAY_GIVE_WAY() ? epoll_aside(set, events, most, MS(timeout))
                                        : QUIETLY(REAL(epoll_pwait)(set, events, most, timeout, mask)))
WRAP(int, epoll_pwait2,
     (int set, struct epoll_event *events, int most, const struct timespec *length, const sigset_t *mask),
     (set, events, most, length, mask),
     MAY_GIVE_WAY() && waits(length, mask) ? epoll_aside(set, events, most, length)
                                           : QUIETLY(REAL(epoll_pwait2)(set, events, most, length, mask)))
// clang-format on
