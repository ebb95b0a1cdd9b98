// What the wrappers of calls that free their thread share. None of this changes errno, or a descriptor's flags.
#pragma once

#include "base/clock.h"
#include "base/system.h"
#include "interpose/libc/real.h"
#include "sched/blocking/blocked.h"

#include <poll.h>
#include <sys/stat.h>

// In a wrapper. A system library's call is never suspended, and need not pay for finding that out.
#define MAY_GIVE_WAY() (task_may_give_way() && !object_is_systems(preempt_caller_kind(CALLER)))

// False only if it has O_NONBLOCK.
bool file_blocks(int file);
// Those of the events that poll would report now.
int file_events(int file, short events);
// Or minus an error number.
int socket_option(int file, int name);
// For SO_RCVTIMEO or SO_SNDTIMEO, from now. NEVER if it has none.
uint64_t socket_deadline(int file, int name);
// Zeros if it is not open.
struct stat *file_status(int file, struct stat *room);
// A socket or a pipe that blocks.
bool file_is_blocking_stream(int file);
// Whether a read of a regular file would wait for its device. An offset of -1 stands for the file's own.
bool file_is_uncached(int file, const struct stat *status, off_t offset, size_t size);

// Calls a function of libc that takes up to six integers or pointers: by a proxy if the task can give way, and else
// quietly. The deadline is as for blocked_wait. Returns its result, and leaves errno as it does.
long libc_call_by_proxy(uint64_t deadline, void (*function)(void), ...);
#define BY_PROXY_UNTIL(deadline, name, ...)                                                                            \
    ((__typeof__(name(__VA_ARGS__)))libc_call_by_proxy(deadline, (void (*)(void))REAL(name), __VA_ARGS__))
#define BY_PROXY(...) BY_PROXY_UNTIL(NEVER, __VA_ARGS__)

// Turns a libc call's result into a system call's.
static inline long or_minus_errno(long result)
{
    return result == -1 ? -libc_errno() : result;
}

// And back, for a wrapper whose attempts have overwritten errno.
static inline long libc_result(long result, int errno_before)
{
    libc_fail(result < 0 ? (int)-result : errno_before);
    return result < 0 ? -1 : result;
}
