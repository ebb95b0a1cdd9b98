// Calls that SA_RESTART does not protect: a signal would end them with EINTR, or with a short count.
#include "base/system.h"
#include "interpose/libc/slices.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sock_diag.h>
#include <netdb.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

ssize_t __read_chk(int file, void *data, size_t size, size_t room);
ssize_t __pread_chk(int file, void *data, size_t size, off_t offset, size_t room);
ssize_t __pread64_chk(int file, void *data, size_t size, off64_t offset, size_t room);
ssize_t __recv_chk(int file, void *data, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int file, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG from,
                       socklen_t *length);

static long socket_option(int file, int name, void *value, socklen_t size)
{
    return system_call6(SYS_getsockopt, file, SOL_SOCKET, name, (long)value, (long)&size, 0);
}

static int domain_of(int file)
{
    int domain = AF_UNSPEC;
    socket_option(file, SO_DOMAIN, &domain, sizeof domain);
    return domain;
}

static bool may_block_for_good(int file, short event)
{
    long flags = system_call(SYS_fcntl, file, F_GETFL, 0, 0);
    if (flags < 0 || flags & O_NONBLOCK || (flags & O_ACCMODE) == (event == POLLIN ? O_WRONLY : O_RDONLY))
        return false;
    struct timeval limit = {0};
    socket_option(file, event == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, sizeof limit);
    return !limit.tv_sec && !limit.tv_usec;
}

// Returns as the system call does.
static long file_poll(int file, short event, struct timespec length)
{
    return system_call(SYS_ppoll, (long)&(struct pollfd){.fd = file, .events = event}, 1, (long)&length, 0);
}

// A pipe or a stream socket.
static bool file_is_stream(int file)
{
    struct stat status = {0};
    int type = 0;
    system_call(SYS_fstat, file, (long)&status, 0, 0);
    return S_ISFIFO(status.st_mode) || (socket_option(file, SO_TYPE, &type, sizeof type) == 0 && type == SOCK_STREAM);
}

// A socket counts as writable only when most of its buffer is free, but it takes data for as long as any is.
static bool has_room(int file)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    if (socket_option(file, SO_MEMINFO, memory, sizeof memory) != 0 || !file_is_stream(file))
        return false;
    uint64_t sent = memory[SK_MEMINFO_WMEM_ALLOC], queued = memory[SK_MEMINFO_WMEM_QUEUED];
    return (sent > queued ? sent : queued) + 2 * (uint64_t)PIPE_BUF < memory[SK_MEMINFO_SNDBUF];
}

// Whether the call may return although poll says that it would not, and perhaps never will.
static bool poll_understates(int file, short event)
{
    struct stat status = {0};
    struct termios modes = {0};
    system_call(SYS_fstat, file, (long)&status, 0, 0);
    if (S_ISSOCK(status.st_mode))
        return event == POLLOUT && has_room(file);
    if (!S_ISCHR(status.st_mode))
        return false;
    if (system_call(SYS_ioctl, file, TCGETS, (long)&modes, 0) != 0)
        return event == POLLOUT; // many devices never report it
    return event == POLLIN && !(modes.c_lflag & ICANON) && !modes.c_cc[VMIN];
}

// Whether a call would wait, without a limit, until poll reports the event.
static bool file_would_wait(int file, short event)
{
    return file_poll(file, event, (struct timespec){0}) <= 0 && may_block_for_good(file, event) &&
           !poll_understates(file, event);
}

// Returns false if the call must fail with EINTR.
static bool await_file(int file, short event, int flags)
{
    if (!blocking_would_strand() || flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE) || !file_would_wait(file, event))
        return true;
    for (struct slices slices = {.deadline = NEVER}; next_slice(&slices);) {
        long result = BRIEFLY(file_poll(file, event, slices.length));
        if (result && (result != -EINTR || program_wants_interruptions()))
            return result != -EINTR;
    }
    return true;
}

// A read or a write of nothing does not wait.
#define UNLESS_EMPTY(size) ((size) ? 0 : MSG_DONTWAIT)

static ssize_t put_piece(int file, const char *data, size_t size, const int *flags)
{
    if (!await_file(file, POLLOUT, flags ? *flags : UNLESS_EMPTY(size)))
        return libc_fail(EINTR);
    return flags ? QUIETLY(REAL(send)(file, data, size, *flags)) : QUIETLY(REAL(write)(file, data, size));
}

// A large write blocks half way, and its reader may be a member on this thread. With `flags` it is a send.
static ssize_t put(int file, const char *data, size_t size, const int *flags)
{
    if (size <= PIPE_BUF || !blocking_would_strand() || (flags && *flags & ~MSG_NOSIGNAL) || !file_is_stream(file) ||
        !may_block_for_good(file, POLLOUT))
        return put_piece(file, data, size, flags);
    // A socket raises no SIGPIPE once some data is out.
    const int *later_flags = domain_of(file) == AF_UNSPEC ? NULL : &(const int){MSG_NOSIGNAL};
    size_t done = 0;
    while (done < size) {
        ssize_t count = put_piece(file, data + done, earlier_of(size - done, PIPE_BUF), done ? later_flags : flags);
        if (count <= 0)
            return done ? (ssize_t)done : count;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

// Goes on with a write of which `done` bytes are out.
static ssize_t put_rest(int file, const struct iovec *parts, size_t count, size_t done, const int *flags)
{
    size_t start = 0;
    for (const struct iovec *part = parts; part < parts + count && start <= done; start += part++->iov_len) {
        size_t offset = done - start;
        if (offset >= part->iov_len)
            continue;
        ssize_t more = put(file, (const char *)part->iov_base + offset, part->iov_len - offset, flags);
        if (more < 0)
            return done ? (ssize_t)done : more;
        done += (size_t)more;
    }
    return (ssize_t)done;
}

// Zero if the real call would refuse the parts, or cut them short.
static size_t size_of_parts(const struct iovec *parts, size_t count)
{
    enum { LARGEST = 1 << 30 };
    size_t size = 0;
    for (size_t i = 0; parts && count <= IOV_MAX && i < count; i++)
        if (parts[i].iov_len > LARGEST || (size += parts[i].iov_len) > LARGEST)
            return 0;
    return size;
}

// The flags for await_file. It reads the parts only if the wait would be ours.
static int unless_all_empty(const struct iovec *parts, int count)
{
    for (int i = 0; parts && count <= IOV_MAX && i < count && blocking_would_strand(); i++)
        if (parts[i].iov_len)
            return 0;
    return MSG_DONTWAIT;
}

// A pipe with O_DIRECT keeps the bounds of each write.
static bool may_put_by_parts(int file, const struct iovec *parts, size_t count)
{
    return blocking_would_strand() && size_of_parts(parts, count) > PIPE_BUF && file_is_stream(file) &&
           may_block_for_good(file, POLLOUT) && !(system_call(SYS_fcntl, file, F_GETFL, 0, 0) & O_DIRECT);
}

// What fits goes in one call, with the address and the control data. The kernel too would let other writers in after
// that, and raises no SIGPIPE once some data is out.
static ssize_t send_by_parts(int file, const struct msghdr *message, int flags)
{
    if (!await_file(file, POLLOUT, flags))
        return libc_fail(EINTR);
    int old_error = libc_errno();
    ssize_t done = BRIEFLY(REAL(sendmsg)(file, message, flags | MSG_DONTWAIT));
    if (done >= 0)
        return put_rest(file, message->msg_iov, message->msg_iovlen, (size_t)done, &(int){MSG_NOSIGNAL});
    if (libc_errno() != EAGAIN)
        return done;
    libc_fail(old_error);
    return QUIETLY(REAL(sendmsg)(file, message, flags));
}

static ssize_t write_by_parts(int file, const struct iovec *parts, size_t count)
{
    if (domain_of(file) == AF_UNSPEC)
        return put_rest(file, parts, count, 0, NULL);
    return send_by_parts(file, &(struct msghdr){.msg_iov = (struct iovec *)parts, .msg_iovlen = count}, 0);
}

static bool may_send_by_parts(int file, const struct msghdr *message, int flags)
{
    return blocking_would_strand() && message && !(flags & ~MSG_NOSIGNAL) &&
           may_put_by_parts(file, message->msg_iov, message->msg_iovlen);
}

// Only on a local socket. TCP keeps an error that comes half way for the next call, and a piece would use it up.
static bool may_get_in_pieces(int file, size_t size, int flags)
{
    return flags == MSG_WAITALL && size && blocking_would_strand() && domain_of(file) == AF_UNIX &&
           file_is_stream(file) && may_block_for_good(file, POLLIN);
}

static ssize_t get_in_pieces(int file, char *data, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count =
            await_file(file, POLLIN, 0) ? QUIETLY(REAL(recv)(file, data + done, size - done, 0)) : libc_fail(EINTR);
        if (count <= 0)
            return done ? (ssize_t)done : count;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WHEN_READY(name, arguments, event, flags)                                                                      \
    (await_file(file, event, flags) ? QUIETLY(REAL(name) arguments) : libc_fail(EINTR))
#define WRAP_WHEN_READY(type, name, parameters, arguments, event, flags)                                               \
    WRAP(type, name, parameters, arguments, WHEN_READY(name, arguments, event, flags))
// A plain call does just what recv would.
#define WRAP_RECEIVE(name, parameters, arguments, is_plain)                                                            \
    WRAP(ssize_t, name, parameters, arguments,                                                                         \
         (is_plain) && may_get_in_pieces(file, size, flags) ? get_in_pieces(file, data, size)                          \
                                                            : WHEN_READY(name, arguments, POLLIN, flags))
#define WRITE_PARTS(name, arguments)                                                                                   \
    (may_put_by_parts(file, parts, (size_t)count)                                                                      \
         ? write_by_parts(file, parts, (size_t)count)                                                                  \
         : WHEN_READY(name, arguments, POLLOUT, unless_all_empty(parts, count)))
// With an offset of -1 and no flags, preadv2 and pwritev2 are readv and writev.
#define WRAP_PARTS_AT(name, plain)                                                                                     \
    WRAP(ssize_t, name, (int file, const struct iovec *parts, int count, off_t offset, int flags),                     \
         (file, parts, count, offset, flags),                                                                          \
         offset == -1 && !flags ? plain : QUIETLY(REAL(name)(file, parts, count, offset, flags)))
#define WRAP_READ_AT(name)                                                                                             \
    WRAP_PARTS_AT(name, WHEN_READY(name, (file, parts, count, -1, 0), POLLIN, unless_all_empty(parts, count)))
#define WRAP_WRITE_AT(name) WRAP_PARTS_AT(name, WRITE_PARTS(name, (file, parts, count, -1, 0)))
#define WRAP_QUIETLY_AND_64(type, name, parameters, arguments)                                                         \
    WRAP_QUIETLY(type, name, parameters, arguments)                                                                    \
    WRAP_QUIETLY(type, name##64, parameters, arguments)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP(ssize_t, write, (int file, const void *data, size_t size), (file, data, size), put(file, data, size, NULL))
WRAP(ssize_t, send, (int file, const void *data, size_t size, int flags), (file, data, size, flags),
     put(file, data, size, &flags))
WRAP(ssize_t, writev, (int file, const struct iovec *parts, int count), (file, parts, count),
     WRITE_PARTS(writev, (file, parts, count)))
WRAP(ssize_t, sendto, (int file, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to, socklen_t length),
     (file, data, size, flags, to, length),
     !to.__sockaddr__ && !length ? put(file, data, size, &flags)
                                 : WHEN_READY(sendto, (file, data, size, flags, to, length), POLLOUT, flags))
WRAP(ssize_t, sendmsg, (int file, const struct msghdr *message, int flags), (file, message, flags),
     may_send_by_parts(file, message, flags) ? send_by_parts(file, message, flags)
                                             : WHEN_READY(sendmsg, (file, message, flags), POLLOUT, flags))

WRAP_WHEN_READY(ssize_t, read, (int file, void *data, size_t size), (file, data, size), POLLIN, UNLESS_EMPTY(size))
WRAP_WHEN_READY(ssize_t, __read_chk, (int file, void *data, size_t size, size_t room), (file, data, size, room), POLLIN,
                UNLESS_EMPTY(size))
WRAP_WHEN_READY(ssize_t, readv, (int file, const struct iovec *parts, int count), (file, parts, count), POLLIN,
                unless_all_empty(parts, count))
WRAP_WHEN_READY(int, eventfd_read, (int file, eventfd_t *value), (file, value), POLLIN, 0)
WRAP_RECEIVE(recv, (int file, void *data, size_t size, int flags), (file, data, size, flags), true)
WRAP_RECEIVE(__recv_chk, (int file, void *data, size_t size, size_t room, int flags), (file, data, size, room, flags),
             size <= room)
WRAP_RECEIVE(recvfrom, (int file, void *data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
             (file, data, size, flags, from, length), !from.__sockaddr__)
WRAP_RECEIVE(__recvfrom_chk,
             (int file, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG from, socklen_t *length),
             (file, data, size, room, flags, from, length), size <= room && !from.__sockaddr__)
WRAP_WHEN_READY(ssize_t, recvmsg, (int file, struct msghdr *message, int flags), (file, message, flags), POLLIN, flags)
WRAP_WHEN_READY(int, accept, (int file, __SOCKADDR_ARG from, socklen_t *length), (file, from, length), POLLIN, 0)
WRAP_WHEN_READY(int, accept4, (int file, __SOCKADDR_ARG from, socklen_t *length, int flags),
                (file, from, length, flags), POLLIN, 0)

WRAP_READ_AT(preadv2)
WRAP_READ_AT(preadv64v2)
WRAP_WRITE_AT(pwritev2)
WRAP_WRITE_AT(pwritev64v2)

WRAP_QUIETLY_AND_64(ssize_t, pread, (int file, void *data, size_t size, off_t offset), (file, data, size, offset))
WRAP_QUIETLY(ssize_t, __pread_chk, (int file, void *data, size_t size, off_t offset, size_t room),
             (file, data, size, offset, room))
WRAP_QUIETLY(ssize_t, __pread64_chk, (int file, void *data, size_t size, off64_t offset, size_t room),
             (file, data, size, offset, room))
WRAP_QUIETLY_AND_64(ssize_t, pwrite, (int file, const void *data, size_t size, off_t offset), (file, data, size, offset))
WRAP_QUIETLY_AND_64(ssize_t, preadv, (int file, const struct iovec *parts, int count, off_t offset),
                    (file, parts, count, offset))
WRAP_QUIETLY_AND_64(ssize_t, pwritev, (int file, const struct iovec *parts, int count, off_t offset),
                    (file, parts, count, offset))
WRAP_QUIETLY_AND_64(int, fallocate, (int file, int mode, off_t offset, off_t size), (file, mode, offset, size))
WRAP_QUIETLY_AND_64(int, posix_fallocate, (int file, off_t offset, off_t size), (file, offset, size))
WRAP_QUIETLY(int, tcdrain, (int file), (file))
WRAP_QUIETLY(int, tcsendbreak, (int file, int length), (file, length))
WRAP_QUIETLY(int, tcsetattr, (int file, int when, const struct termios *modes), (file, when, modes))
WRAP_QUIETLY(int, connect, (int file, __CONST_SOCKADDR_ARG to, socklen_t length), (file, to, length))
WRAP_QUIETLY(int, sendmmsg, (int file, struct mmsghdr *messages, unsigned count, int flags),
             (file, messages, count, flags))
WRAP_QUIETLY(int, recvmmsg, (int file, struct mmsghdr *messages, unsigned count, int flags, struct timespec *length),
             (file, messages, count, flags, length))
WRAP_QUIETLY_AND_64(ssize_t, sendfile, (int to, int from, off_t *offset, size_t size), (to, from, offset, size))
WRAP_QUIETLY(ssize_t, tee, (int from, int to, size_t size, unsigned flags), (from, to, size, flags))
WRAP_QUIETLY(ssize_t, vmsplice, (int file, const struct iovec *parts, size_t count, unsigned flags),
             (file, parts, count, flags))
WRAP_QUIETLY(ssize_t, splice, (int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned flags),
             (from, from_offset, to, to_offset, size, flags))
WRAP_QUIETLY(ssize_t, copy_file_range,
             (int from, off64_t *from_offset, int to, off64_t *to_offset, size_t size, unsigned flags),
             (from, from_offset, to, to_offset, size, flags))
WRAP_QUIETLY(ssize_t, getrandom, (void *data, size_t size, unsigned flags), (data, size, flags))
WRAP_QUIETLY(int, aio_suspend, (const struct aiocb *const list[], int count, const struct timespec *length),
             (list, count, length))
WRAP_QUIETLY(int, aio_suspend64, (const struct aiocb64 *const list[], int count, const struct timespec *length),
             (list, count, length))
WRAP_QUIETLY(int, gai_suspend, (const struct gaicb *const list[], int count, const struct timespec *length),
             (list, count, length))
WRAP_QUIETLY(int, msgsnd, (int queue, const void *data, size_t size, int flags), (queue, data, size, flags))
WRAP_QUIETLY(ssize_t, msgrcv, (int queue, void *data, size_t size, long type, int flags),
             (queue, data, size, type, flags))
// clang-format on
