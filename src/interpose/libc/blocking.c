// The wrappers of blocking.def.
#include "interpose/libc/giving_way.h"
#include "interpose/libc/transfer.h"

#include <aio.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

_Noreturn void __chk_fail(void);

static size_t checked(size_t size, size_t room)
{
    if (size > room)
        __chk_fail();
    return size;
}

// A write of nothing is a datagram, where a writev of nothing is none.
static ssize_t read_or_write(enum direction direction, int file, const void *data, size_t size)
{
    if (!size)
        return QUIETLY(direction == INWARD ? REAL(read)(file, (void *)data, 0) : REAL(write)(file, data, 0));
    return transfer_parts(direction, file, &(struct iovec){(void *)data, size}, 1);
}

static ssize_t send_to(int file, const void *data, size_t size, int flags, const struct sockaddr *to, socklen_t length)
{
    struct msghdr message = {(void *)to, length, &(struct iovec){(void *)data, size}, .msg_iovlen = 1};
    return transfer_message(OUTWARD, file, &message, flags);
}

static ssize_t receive_from(int file, void *data, size_t size, int flags, struct sockaddr *from, socklen_t *length)
{
    if (from && !length)
        return QUIETLY(REAL(recvfrom)(file, data, size, flags, from, length));
    struct msghdr message = {from, from ? *length : 0, &(struct iovec){data, size}, .msg_iovlen = 1};
    ssize_t result = transfer_message(INWARD, file, &message, flags);
    if (from && result >= 0)
        *length = message.msg_namelen;
    return result;
}

static bool is_uncached(int file, off_t offset, size_t size)
{
    return file_is_uncached(file, file_status(file, &(struct stat){0}), offset, size);
}

static bool vector_read_blocks(int file, off_t offset, int flags)
{
    return !(flags & RWF_NOWAIT) && (file_is_blocking_stream(file) || is_uncached(file, offset, 1));
}

static bool splicing_blocks(int from, int to)
{
    return file_is_blocking_stream(from) || file_is_blocking_stream(to);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define UNPACK(...) __VA_ARGS__
#define ASIDE(type, name, parameters, arguments, instead)                                                              \
    type name parameters; /* not every one is in a header */                                                           \
    WRAP(type, name, parameters, arguments, MAY_GIVE_WAY() ? (type)(instead) : QUIETLY(REAL(name) arguments))
#define PROXIED(type, name, parameters, arguments, condition)                                                          \
    type name parameters;                                                                                              \
    WRAP(type, name, parameters, arguments,                                                                            \
         MAY_GIVE_WAY() && (condition) ? BY_PROXY(name, UNPACK arguments) : QUIETLY(REAL(name) arguments))
#define BLOCKING(type, name, parameters, arguments)                                                                    \
    type name parameters;                                                                                              \
    WRAP(type, name, parameters, arguments, QUIETLY(REAL(name) arguments))
#define PROXIED_AND_64(type, name, ...) PROXIED(type, name, __VA_ARGS__) PROXIED(type, name##64, __VA_ARGS__)
#define BLOCKING_AND_64(type, name, ...) BLOCKING(type, name, __VA_ARGS__) BLOCKING(type, name##64, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

#include "interpose/libc/blocking.def"
