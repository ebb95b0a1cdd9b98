// A transfer on a socket or a pipe is a run of attempts that cannot block, with a wait for the descriptor between them.
// MSG_DONTWAIT and RWF_NOWAIT make them so: O_NONBLOCK would show to every other user of the file. Wherever that would
// not give what the blocking call gives, a proxy makes the blocking call.
#include "interpose/libc/transfer.h"

#include "interpose/libc/giving_way.h"
#include "sched/blocking/broken_pipe.h"
#include "sched/blocking/descriptors.h"
#include "sched/blocking/proxy.h"

#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

enum {
    MOST_BYTES = 0x7ffff000, // that Linux transfers in one call
    PARTS_AT_ONCE = 64,
    MEMORY_DEVICES = 1, // /dev/zero and its kin
    // With any other, the call does not block or must not be repeated.
    RECEIVING_FLAGS = MSG_PEEK | MSG_WAITALL | MSG_TRUNC | MSG_CMSG_CLOEXEC | MSG_NOSIGNAL,
    SENDING_FLAGS = MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_DONTROUTE | MSG_CONFIRM,
};

struct transfer {
    enum direction direction;
    int file, flags;
    struct msghdr *message; // of a pipe, only the parts count
    bool is_socket;
    bool wants_all;      // it goes on until all bytes are through
    bool is_local;       // AF_UNIX; known only where it matters: after a wait, if it wants all
    bool lacks_attempts; // a splice can take RWF_NOWAIT from a pipe at any time
    size_t done;
    long result; // of the last step: a count, or minus an error number
    struct descriptor_use use;
};

static size_t size_of(const struct msghdr *message)
{
    size_t size = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        size += message->msg_iov[i].iov_len;
    return earlier_of(size, MOST_BYTES);
}

// Control data has gone with the first bytes.
static struct msghdr rest_of(const struct transfer *transfer, struct iovec parts[PARTS_AT_ONCE])
{
    const struct msghdr *whole = transfer->message;
    struct msghdr rest = {.msg_iov = parts};
    size_t skip = transfer->done, left = MOST_BYTES - skip;
    for (size_t i = 0; i < whole->msg_iovlen && rest.msg_iovlen < PARTS_AT_ONCE; i++) {
        size_t skipped = earlier_of(skip, whole->msg_iov[i].iov_len);
        size_t size = earlier_of(whole->msg_iov[i].iov_len - skipped, left);
        if (size)
            parts[rest.msg_iovlen++] = (struct iovec){(char *)whole->msg_iov[i].iov_base + skipped, size};
        skip -= skipped;
        left -= size;
    }
    return rest;
}

// A call that has made progress ends at an error, and TCP leaves that for the next one.
static bool must_leave_error(const struct transfer *transfer, int file)
{
    if (!transfer->done || transfer->is_local || !(file_events(file, POLLIN) & POLLERR))
        return false;
    int queued = 0;
    if (transfer->direction == INWARD)
        system_call(SYS_ioctl, file, FIONREAD, (long)&queued, 0);
    return !queued && (file_events(file, 0) & POLLHUP); // else it only has notices in its error queue
}

static bool is_at_urgent_mark(const struct transfer *transfer, int file)
{
    int is_at_mark = false;
    if (transfer->done && transfer->direction == INWARD)
        system_call(SYS_ioctl, file, SIOCATMARK, (long)&is_at_mark, 0);
    return is_at_mark;
}

static long call_once(const struct transfer *transfer, int file, struct msghdr *message, bool may_block)
{
    bool is_inward = transfer->direction == INWARD;
    int count = (int)message->msg_iovlen, flags = transfer->flags | (may_block ? 0 : MSG_DONTWAIT);
    if (!transfer->is_socket && may_block)
        return or_minus_errno((is_inward ? REAL(readv) : REAL(writev))(file, message->msg_iov, count));
    if (!transfer->is_socket)
        return or_minus_errno(
            (is_inward ? REAL(preadv2) : REAL(pwritev2))(file, message->msg_iov, count, -1, RWF_NOWAIT));
    if (must_leave_error(transfer, file) || is_at_urgent_mark(transfer, file))
        return 0;
    if (is_inward)
        return or_minus_errno(REAL(recvmsg)(file, message, flags));
    // A send that has made progress ends without SIGPIPE.
    return or_minus_errno(REAL(sendmsg)(file, message, transfer->done ? flags | MSG_NOSIGNAL : flags));
}

static long call_entered(struct transfer *transfer, struct msghdr *message, bool may_block)
{
    struct member *sender = transfer->direction == OUTWARD ? this_member() : NULL; // a proxy has none
    uint64_t mask = sender ? broken_pipe_hold() : 0;
    long result = call_once(transfer, descriptor_begin_call(&transfer->use, may_block), message, may_block);
    descriptor_end_call(&transfer->use);
    if (sender)
        broken_pipe_collect(mask, sender->context);
    return result;
}

static int number_of(const struct transfer *transfer)
{
    return transfer->use.descriptor ? descriptor_number(&transfer->use) : transfer->file;
}

// Calls for as long as each call takes all that it is offered. Returns whether the transfer is over.
static bool advance(struct transfer *transfer, bool may_block)
{
    for (;;) {
        struct iovec parts[PARTS_AT_ONCE];
        struct msghdr rest = transfer->done ? rest_of(transfer, parts) : (struct msghdr){0};
        struct msghdr *message = transfer->done ? &rest : transfer->message;
        long result = transfer->use.descriptor ? call_entered(transfer, message, may_block)
                                               : call_once(transfer, transfer->file, message, may_block);
        transfer->result = result;
        transfer->lacks_attempts = result == -EOPNOTSUPP && !transfer->is_socket && !may_block;
        if (result <= 0)
            return result != -EAGAIN && !transfer->lacks_attempts;
        transfer->done += (size_t)result;
        if (!transfer->wants_all || transfer->done >= size_of(transfer->message))
            return true;
        if ((size_t)result < size_of(message))
            return may_block;
    }
}

static void advance_to_end(void *transfer)
{
    advance(transfer, true);
}

static void finish_here(struct transfer *transfer)
{
    (void)QUIETLY(advance(transfer, true));
}

// A call that has made progress is not restarted.
static uint64_t with_signals(const struct transfer *transfer, uint64_t deadline)
{
    return deadline == NEVER && transfer->done ? WITHOUT_RESTART : deadline;
}

static void finish_by_proxy(struct transfer *transfer, uint64_t deadline)
{
    enum wait_end end = proxy_call(advance_to_end, transfer, with_signals(transfer, deadline));
    if (end == WAIT_REFUSED)
        finish_here(transfer);
    else if (end == WAIT_TIMED_OUT && transfer->result == -EINTR)
        transfer->result = -EAGAIN;
}

static uint64_t deadline_of(const struct transfer *transfer)
{
    int name = transfer->direction == INWARD ? SO_RCVTIMEO : SO_SNDTIMEO;
    return transfer->is_socket ? socket_deadline(number_of(transfer), name) : NEVER;
}

static bool enter(struct transfer *transfer)
{
    bool is_inward = transfer->direction == INWARD;
    transfer->use =
        (struct descriptor_use){is_inward ? LINE_READERS : LINE_WRITERS, .events = is_inward ? POLLIN : POLLOUT};
    return descriptor_enter(&transfer->use, transfer->file);
}

static void wait_and_advance(struct transfer *transfer)
{
    uint64_t deadline = deadline_of(transfer);
    for (;;) {
        size_t before = transfer->done;
        if (before && transfer->direction == INWARD) // it ends at the urgent mark
            transfer->use.events |= POLLPRI;
        enum wait_end end = descriptors_wait(&transfer->use, 1, with_signals(transfer, deadline));
        if (advance(transfer, false))
            return;
        if (end == WAIT_TIMED_OUT || end == WAIT_INTERRUPTED) {
            transfer->result = end == WAIT_TIMED_OUT ? -EAGAIN : -EINTR;
            return;
        }
        // Some calls fail although the descriptor is ready, as a receive from a datagram socket that is shut down.
        if (end == WAIT_REFUSED || transfer->lacks_attempts ||
            (transfer->done == before && file_events(number_of(transfer), (short)transfer->use.events))) {
            descriptor_pass_turn(&transfer->use);
            finish_by_proxy(transfer, deadline);
            return;
        }
    }
}

// A proxy's call has the socket's own timeout.
static void leave_to_proxy(struct transfer *transfer)
{
    finish_by_proxy(transfer, deadline_of(transfer) == NEVER ? NEVER : WITHOUT_RESTART);
}

// For a file that has no attempt: a terminal, a named pipe, or any pipe before Linux 6.4. Two tasks that see it ready
// could race for the same bytes, so only one that is alone with it makes the call on its own thread.
static void go_blindly(struct transfer *transfer)
{
    bool fits = transfer->direction == INWARD || size_of(transfer->message) <= PIPE_BUF;
    if (fits && !descriptor_is_shared(&transfer->use) && file_events(transfer->file, (short)transfer->use.events))
        finish_here(transfer);
    else
        leave_to_proxy(transfer);
}

// After a first attempt that has fallen short.
static void go_on(struct transfer *transfer)
{
    if (transfer->is_socket && transfer->wants_all)
        transfer->is_local = socket_option(transfer->file, SO_DOMAIN) == AF_UNIX;
    if (transfer->lacks_attempts)
        go_blindly(transfer);
    else if (transfer->is_local && transfer->direction == OUTWARD) // Linux wakes it at times that poll does not show
        leave_to_proxy(transfer);
    else
        wait_and_advance(transfer);
}

static void finish(struct transfer *transfer, void (*way)(struct transfer *))
{
    bool blocks = file_blocks(transfer->file);
    if (blocks && task_can_give_way() && enter(transfer)) {
        way(transfer);
        descriptor_leave(&transfer->use);
        broken_pipe_deliver();
    } else if (blocks || way != go_on || transfer->lacks_attempts) { // else the attempt was the call
        finish_here(transfer);
    }
}

static ssize_t carry_out(struct transfer *transfer, void (*way_without_attempt)(struct transfer *))
{
    int errno_before = libc_errno();
    if (way_without_attempt)
        finish(transfer, way_without_attempt);
    else if (!advance(transfer, false))
        finish(transfer, go_on);
    return libc_result(transfer->done ? (long)transfer->done : transfer->result, errno_before);
}

// An attempt may return fewer bytes than the blocking call waits for, and the rest cannot always be added to them.
static ssize_t on_socket(struct transfer *transfer)
{
    bool needs_one_call =
        transfer->direction == INWARD &&
        (socket_option(transfer->file, SO_RCVLOWAT) > 1 ||
         (transfer->wants_all && ((transfer->flags & MSG_PEEK) || transfer->message->msg_controllen)));
    transfer->wants_all &= !needs_one_call;
    return carry_out(transfer, needs_one_call ? leave_to_proxy : NULL);
}

ssize_t transfer_message(enum direction direction, int file, struct msghdr *message, int flags)
{
    bool is_inward = direction == INWARD;
    if (!message || (flags & ~(is_inward ? RECEIVING_FLAGS : SENDING_FLAGS)))
        return QUIETLY(is_inward ? REAL(recvmsg)(file, message, flags) : REAL(sendmsg)(file, message, flags));
    struct transfer transfer = {direction, file, flags, message, .is_socket = true};
    transfer.wants_all = !is_inward || ((flags & MSG_WAITALL) && socket_option(file, SO_TYPE) == SOCK_STREAM);
    return on_socket(&transfer);
}

ssize_t transfer_parts(enum direction direction, int file, const struct iovec *parts, int count)
{
    bool is_inward = direction == INWARD;
    struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = (size_t)count};
    struct transfer transfer = {direction, file, 0, &message, .wants_all = !is_inward};
    struct stat status = {0};
    size_t size = parts && count > 0 && count <= IOV_MAX ? size_of(&message) : 0;
    if (size)
        file_status(file, &status);
    if (S_ISSOCK(status.st_mode)) {
        transfer.is_socket = true;
        transfer.flags = !is_inward && socket_option(file, SO_TYPE) == SOCK_SEQPACKET ? MSG_EOR : 0;
        return on_socket(&transfer);
    }
    // An eventfd, a timerfd and their kin have no type.
    if (S_ISFIFO(status.st_mode) || (is_inward && status.st_mode && !(status.st_mode & S_IFMT)))
        return carry_out(&transfer, NULL);
    if (is_inward && S_ISCHR(status.st_mode) && major(status.st_rdev) != MEMORY_DEVICES)
        return carry_out(&transfer, go_blindly);
    if (is_inward && file_is_uncached(file, &status, -1, size))
        return BY_PROXY_UNTIL(0, readv, file, parts, count);
    return QUIETLY((is_inward ? REAL(readv) : REAL(writev))(file, parts, count));
}
