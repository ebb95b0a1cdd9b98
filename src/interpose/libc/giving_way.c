#include "interpose/libc/giving_way.h"

#include "sched/blocking/broken_pipe.h"
#include "sched/blocking/proxy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/uio.h>

bool file_blocks(int file)
{
    long flags = system_call(SYS_fcntl, file, F_GETFL, 0, 0);
    return flags < 0 || !(flags & O_NONBLOCK);
}

int file_events(int file, short events)
{
    struct pollfd entry = {file, events, 0};
    system_call(SYS_poll, (long)&entry, 1, 0, 0);
    return entry.revents;
}

static long read_option(int file, int name, void *value, socklen_t size)
{
    return system_call6(SYS_getsockopt, file, SOL_SOCKET, name, (long)value, (long)&size, 0);
}

int socket_option(int file, int name)
{
    int value = 0;
    long result = read_option(file, name, &value, sizeof value);
    return result < 0 ? (int)result : value;
}

uint64_t socket_deadline(int file, int name)
{
    struct timeval length = {0};
    read_option(file, name, &length, sizeof length);
    uint64_t nanoseconds = clock_length(&(struct timespec){length.tv_sec, length.tv_usec * 1000});
    return nanoseconds ? clock_now() + nanoseconds : NEVER;
}

struct stat *file_status(int file, struct stat *room)
{
    *room = (struct stat){0};
    system_call(SYS_fstat, file, (long)room, 0, 0);
    return room;
}

bool file_is_blocking_stream(int file)
{
    mode_t mode = file_status(file, &(struct stat){0})->st_mode;
    return (S_ISSOCK(mode) || S_ISFIFO(mode)) && file_blocks(file);
}

// O_DIRECT refuses a single byte. A file system that cannot tell, as one in memory, refuses the flag.
static bool byte_is_uncached(int file, off_t offset)
{
    char byte;
    long result = system_call6(SYS_preadv2, file, (long)&(struct iovec){&byte, 1}, 1, offset, 0, RWF_NOWAIT);
    return result == -EAGAIN || result == -EINVAL;
}

// The read itself is not tried: a part of it would move the file's offset, which other threads may share.
bool file_is_uncached(int file, const struct stat *status, off_t offset, size_t size)
{
    enum { PAGE = 4096 };
    if (!S_ISREG(status->st_mode) || !size)
        return false;
    if (offset == -1)
        offset = system_call(SYS_lseek, file, 0, SEEK_CUR, 0);
    if (offset < 0 || offset >= status->st_size)
        return false;
    off_t last = offset + (off_t)earlier_of(size, (uint64_t)(status->st_size - offset)) - 1;
    return byte_is_uncached(file, offset) || (last / PAGE != offset / PAGE && byte_is_uncached(file, last));
}

struct any_call {
    long (*function)(long, long, long, long, long, long);
    long a[6];
    long result;
    int error;
};

static void make_any(void *record)
{
    struct any_call *call = record;
    libc_fail(0);
    call->result = call->function(call->a[0], call->a[1], call->a[2], call->a[3], call->a[4], call->a[5]);
    call->error = libc_errno();
}

long libc_call_by_proxy(uint64_t deadline, void (*function)(void), ...)
{
    struct any_call call = {.function = (long (*)(long, long, long, long, long, long))function};
    va_list list;
    va_start(list, function);
    for (size_t i = 0; i < COUNT_OF(call.a); i++)
        call.a[i] = va_arg(list, long);
    va_end(list);
    int errno_before = libc_errno();
    if (!task_can_give_way() || proxy_call(make_any, &call, deadline) == WAIT_REFUSED)
        (void)QUIETLY((make_any(&call), 0));
    broken_pipe_deliver();
    libc_fail(call.error ? call.error : errno_before);
    return call.result;
}
