// accept and connect. Neither has a form that cannot block, short of O_NONBLOCK, so a proxy makes the call.
#include "interpose/libc/giving_way.h"
#include "sched/blocking/descriptors.h"
#include "sched/blocking/proxy.h"

#include <errno.h>
#include <sys/socket.h>

struct acceptance {
    struct descriptor_use use;
    struct sockaddr *from;
    socklen_t *length;
    int flags;
    long result;
};

static void accept_now(void *record)
{
    struct acceptance *call = record;
    int file = descriptor_begin_call(&call->use, true);
    call->result = or_minus_errno(REAL(accept4)(file, call->from, call->length, call->flags));
    descriptor_end_call(&call->use);
}

// It waits first, so that of many tasks on one socket only one needs a proxy. Another process may still be quicker.
static long accept_when_ready(struct acceptance *call)
{
    int file = descriptor_number(&call->use);
    uint64_t deadline = socket_deadline(file, SO_RCVTIMEO);
    bool is_ready = !descriptor_is_shared(&call->use) && file_events(file, POLLIN);
    enum wait_end end = is_ready ? WAIT_RELEASED : descriptors_wait(&call->use, 1, deadline);
    if (end == WAIT_TIMED_OUT)
        return -EAGAIN;
    if (end == WAIT_INTERRUPTED)
        return -EINTR;
    end = proxy_call(accept_now, call, deadline);
    if (end == WAIT_REFUSED)
        (void)QUIETLY((accept_now(call), 0));
    return end == WAIT_TIMED_OUT && call->result == -EINTR ? -EAGAIN : call->result;
}

static int accept_aside(int file, struct sockaddr *from, socklen_t *length, int flags)
{
    struct acceptance call = {{LINE_READERS, .events = POLLIN}, from, length, .flags = flags};
    if ((flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) || socket_option(file, SO_ACCEPTCONN) != 1 || !file_blocks(file) ||
        !task_can_give_way() || !descriptor_enter(&call.use, file))
        return QUIETLY(REAL(accept4)(file, from, length, flags));
    int errno_before = libc_errno();
    long result = accept_when_ready(&call);
    descriptor_leave(&call.use);
    return (int)libc_result(result, errno_before);
}

static bool connecting_may_block(int file)
{
    int type = socket_option(file, SO_TYPE);
    return (type == SOCK_STREAM || type == SOCK_SEQPACKET) && file_blocks(file);
}

// clang-format off
WRAP(int, accept, (int file, __SOCKADDR_ARG from, socklen_t *length), (file, from, length),
     MAY_GIVE_WAY() ? accept_aside(file, from.__sockaddr__, length, 0) : QUIETLY(REAL(accept)(file, from, length)))
WRAP(int, accept4, (int file, __SOCKADDR_ARG from, socklen_t *length, int flags), (file, from, length, flags),
     MAY_GIVE_WAY() ? accept_aside(file, from.__sockaddr__, length, flags)
                    : QUIETLY(REAL(accept4)(file, from, length, flags)))
WRAP(int, connect, (int file, __CONST_SOCKADDR_ARG to, socklen_t length), (file, to, length),
     MAY_GIVE_WAY() && connecting_may_block(file) ? BY_PROXY(connect, file, to.__sockaddr__, length)
                                                  : QUIETLY(REAL(connect)(file, to, length)))
// clang-format on
