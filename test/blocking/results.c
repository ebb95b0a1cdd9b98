// Each call gives what it would have given on its own thread.
#include "stage.h"

#include <pty.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>

static struct sockaddr_in address;

static void datagrams(void)
{
    near = bound_socket(SOCK_DGRAM, &address);
    far = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK_EQ(connect(far, (struct sockaddr *)&address, sizeof address), 0);
}

static void packets(void)
{
    local_pair(SOCK_SEQPACKET);
}

static void open_named_pipe(int *reader, int *writer)
{
    char name[64];
    snprintf(name, sizeof name, "fifo.%d", getpid());
    CHECK_EQ(mkfifo(name, 0600), 0);
    *reader = open(name, O_RDONLY | O_NONBLOCK);
    *writer = open(name, O_WRONLY);
    CHECK(*writer >= 0 && !fcntl(*reader, F_SETFL, 0) && !unlink(name));
}

static void named_to_near(void)
{
    open_named_pipe(&near, &far);
}

static void named_to_far(void)
{
    open_named_pipe(&far, &near);
}

static void terminal(void)
{
    struct termios modes;
    if (openpty(&far, &near, NULL, NULL, NULL) != 0) { // a sandbox may have none
        named_to_near();
        return;
    }
    CHECK_EQ(tcgetattr(near, &modes), 0);
    cfmakeraw(&modes);
    CHECK_EQ(tcsetattr(near, TCSANOW, &modes), 0);
}

static void expect_hello(ssize_t count)
{
    CHECK_EQ(count, 5);
    CHECK_EQ(memcmp(bytes, "hello", 5), 0);
    memset(bytes, 0, 5);
}

static void by_read(void)
{
    errno = EDOM;
    expect_hello(read(near, bytes, 100));
    CHECK_EQ(errno, EDOM);
}

static void by_readv(void)
{
    expect_hello(readv(near, (struct iovec[]){{bytes, 2}, {bytes + 2, 100}}, 2));
}

static void by_peeking(void)
{
    expect_hello(recv(near, bytes, 100, MSG_PEEK));
    expect_hello(recv(near, bytes, 100, 0));
}

static void by_recvfrom(void)
{
    struct sockaddr_storage from = {0};
    socklen_t length = sizeof from;
    expect_hello(recvfrom(near, bytes, 100, MSG_WAITALL, (struct sockaddr *)&from, &length));
    CHECK(length == sizeof address && from.ss_family == AF_INET);
}

static void truncated(void)
{
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, 2}, .msg_iovlen = 1};
    CHECK_EQ(recvmsg(near, &message, 0), 2);
    CHECK(message.msg_flags & MSG_TRUNC);
}

static void by_recvmmsg(void)
{
    struct mmsghdr message = {.msg_hdr = {.msg_iov = &(struct iovec){bytes, 100}, .msg_iovlen = 1}};
    CHECK_EQ(recvmmsg(near, &message, 1, 0, NULL), 1);
    expect_hello(message.msg_len);
}

static void by_splice(void)
{
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    CHECK_EQ(splice(near, NULL, ends[1], NULL, 100, 0), 5);
    expect_hello(read(ends[0], bytes, 100));
}

static void say_hello_in_parts(void)
{
    CHECK_EQ(write(far, "he", 2), 2);
    await_blocking();
    CHECK_EQ(write(far, "llo", 3), 3);
}

static void all_of_it(void)
{
    expect_hello(recv(near, bytes, 5, MSG_WAITALL));
}

static void peeking_at_all(void)
{
    expect_hello(recv(near, bytes, 5, MSG_WAITALL | MSG_PEEK));
}

static void low_water_mark(void)
{
    CHECK_EQ(write(far, "he", 2), 2);
    CHECK_EQ(setsockopt(near, SOL_SOCKET, SO_RCVLOWAT, &(int){5}, sizeof(int)), 0);
    expect_hello(recv(near, bytes, 100, 0));
}

static void say_the_rest(void)
{
    CHECK_EQ(write(far, "llo", 3), 3);
}

static void up_to_urgent_mark(void)
{
    expect_hello(recv(near, bytes, 100, MSG_WAITALL));
}

static void hello_then_urgent(void)
{
    say_hello();
    await_blocking();
    CHECK_EQ(send(far, "!", 1, MSG_OOB), 1);
}

static char pattern_at(size_t offset)
{
    return (char)(offset % 251);
}

static char *pattern(void)
{
    for (size_t i = 0; i < LARGE; i++)
        bytes[i] = pattern_at(i);
    return bytes;
}

static void large_write(void)
{
    CHECK_EQ(write(near, pattern(), LARGE), LARGE);
    close(near);
}

static void large_writev(void)
{
    struct iovec parts[256];
    for (size_t i = 0, start = 0; i < COUNT_OF(parts); start += parts[i++].iov_len)
        parts[i] = (struct iovec){bytes + start, i + 1 < COUNT_OF(parts) ? i % 3 * 20011 : LARGE - start};
    pattern();
    CHECK_EQ(writev(near, parts, COUNT_OF(parts)), LARGE);
    close(near);
}

static void large_sendfile(void)
{
    FILE *file = tmpfile();
    CHECK(file && fwrite(pattern(), 1, LARGE, file) == LARGE && !fflush(file));
    CHECK_EQ(sendfile(near, fileno(file), &(off_t){0}, LARGE), LARGE);
    close(near);
    fclose(file);
}

static void drain(void)
{
    char piece[50000];
    size_t total = 0;
    for (ssize_t count; (count = read(far, piece, sizeof piece)) > 0;)
        for (ssize_t i = 0; i < count; i++)
            CHECK_EQ(piece[i], pattern_at(total++));
    CHECK_EQ(total, LARGE);
}

// From then on the kernel refuses RWF_NOWAIT, in some versions.
static void splice_then_drain(void)
{
    CHECK_FAILS(vmsplice(near, &(struct iovec){bytes, 1}, 1, SPLICE_F_NONBLOCK), EAGAIN);
    drain();
}

static void with_descriptor(void)
{
    struct {
        struct cmsghdr header;
        int file;
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}, STDERR_FILENO};
    struct msghdr message = {NULL, 0, &(struct iovec){bytes, LARGE}, 1, &control, sizeof control, 0};
    CHECK_EQ(sendmsg(near, &message, 0), LARGE);
    close(near);
}

static void count_descriptors(void)
{
    int descriptors = 0;
    for (ssize_t count = 1; count > 0;) {
        char piece[50000], control[64];
        struct msghdr message = {NULL, 0, &(struct iovec){piece, sizeof piece}, 1, control, sizeof control, 0};
        count = recvmsg(far, &message, 0);
        descriptors += message.msg_controllen > 0;
    }
    CHECK_EQ(descriptors, 1);
}

static void counter(void)
{
    near = far = eventfd(0, 0);
}

static void by_eventfd_read(void)
{
    eventfd_t value = 0;
    CHECK(!eventfd_read(near, &value) && value == 7);
}

static void add_seven(void)
{
    CHECK_EQ(eventfd_write(far, 7), 0);
}

static void by_poll(void)
{
    struct pollfd files[] = {{-1, POLLIN, 9}, {far, POLLIN, 9}, {near, POLLIN, 9}};
    CHECK_EQ(poll(files, 3, -1), 1);
    CHECK(!files[0].revents && !files[1].revents && files[2].revents == POLLIN);
}

static void by_large_poll(void)
{
    struct pollfd files[100];
    for (size_t i = 0; i < COUNT_OF(files); i++)
        files[i] = (struct pollfd){i == 70 ? near : far, POLLIN, 0};
    CHECK(poll(files, COUNT_OF(files), 100000) == 1 && files[70].revents == POLLIN);
}

static void by_select(void)
{
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(near, &reads);
    FD_SET(far, &reads);
    struct timeval left = {100, 0};
    CHECK_EQ(select(FD_SETSIZE, &reads, NULL, NULL, &left), 1);
    CHECK(FD_ISSET(near, &reads) && !FD_ISSET(far, &reads) && left.tv_sec > 0 && left.tv_sec < 100);
}

static void by_epoll(void)
{
    int set = epoll_create1(0);
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u32 = 42}}, found[2];
    CHECK_EQ(epoll_ctl(set, EPOLL_CTL_ADD, near, &event), 0);
    CHECK(epoll_wait(set, found, 2, -1) == 1 && found[0].data.u32 == 42);
}

static void listener(void)
{
    near = bound_socket(SOCK_STREAM, &address);
    CHECK_EQ(listen(near, 1), 0);
}

static void by_accept(void)
{
    struct sockaddr_in from = {0};
    int file = accept4(near, (struct sockaddr *)&from, &(socklen_t){sizeof from}, SOCK_CLOEXEC);
    CHECK(file >= 0 && from.sin_port && fcntl(file, F_GETFD) == FD_CLOEXEC && !(fcntl(file, F_GETFL) & O_NONBLOCK));
}

static void call_listener(void)
{
    CHECK(!(fcntl(near, F_GETFL) & O_NONBLOCK));
    CHECK_EQ(connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address), 0);
}

static struct sockaddr_un name;
static socklen_t name_length;

// The kernel chooses a name that is no file.
static int named_socket(int type)
{
    int file = socket(AF_UNIX, type, 0);
    name = (struct sockaddr_un){.sun_family = AF_UNIX};
    name_length = sizeof name;
    CHECK_EQ(bind(file, (struct sockaddr *)&name, sizeof name.sun_family), 0);
    CHECK_EQ(getsockname(file, (struct sockaddr *)&name, &name_length), 0);
    return file;
}

static void full_listener(void)
{
    far = named_socket(SOCK_STREAM);
    near = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK_EQ(listen(far, 0), 0);
    while (connect(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), (struct sockaddr *)&name, name_length) == 0)
        continue;
}

static void by_connect(void)
{
    CHECK_EQ(connect(near, (struct sockaddr *)&name, name_length), 0);
}

static void accept_one(void)
{
    CHECK(!(fcntl(near, F_GETFL) & O_NONBLOCK) && accept(far, NULL, NULL) >= 0);
}

static void refused(void)
{
    CHECK_FAILS(connect(near, (struct sockaddr *)&name, name_length), ECONNREFUSED);
}

static void full_receiver(void)
{
    far = named_socket(SOCK_DGRAM);
    for (bool is_full = false; !is_full;) { // so that the sender's own buffer has room
        near = socket(AF_UNIX, SOCK_DGRAM, 0);
        is_full = sendto(near, "x", 1, MSG_DONTWAIT, (struct sockaddr *)&name, name_length) < 0;
        if (!is_full)
            close(near);
    }
}

static void by_sendto(void)
{
    CHECK_EQ(sendto(near, "hello", 5, 0, (struct sockaddr *)&name, name_length), 5);
}

static void take_datagrams(void)
{
    char datagram[8];
    while (recv(far, datagram, sizeof datagram, 0) != 5)
        continue;
}

int main(int argc, char **argv)
{
    static const struct staging stagings[] = {
        STAGING(local_stream, by_read, say_hello),
        STAGING(tcp_stream, by_read, say_hello),
        STAGING(pipe_to_near, by_read, say_hello),
        STAGING(named_to_near, by_read, say_hello),
        STAGING(terminal, by_read, say_hello),
        STAGING(pipe_to_near, by_readv, say_hello),
        STAGING(local_stream, by_peeking, say_hello),
        STAGING(datagrams, by_recvfrom, say_hello),
        STAGING(packets, truncated, say_hello),
        STAGING(datagrams, by_recvmmsg, say_hello),
        STAGING(pipe_to_near, by_splice, say_hello),
        STAGING(local_stream, all_of_it, say_hello_in_parts),
        STAGING(tcp_stream, all_of_it, say_hello_in_parts),
        STAGING(tcp_stream, peeking_at_all, say_hello_in_parts),
        STAGING(tcp_stream, up_to_urgent_mark, hello_then_urgent),
        STAGING(local_stream, low_water_mark, say_the_rest),
        STAGING(local_stream, large_write, drain),
        STAGING(tcp_stream, large_writev, drain),
        STAGING(pipe_to_far, large_writev, drain),
        STAGING(pipe_to_far, large_write, splice_then_drain),
        STAGING(named_to_far, large_write, drain),
        STAGING(local_stream, large_sendfile, drain),
        STAGING(local_stream, with_descriptor, count_descriptors),
        STAGING(counter, by_eventfd_read, add_seven),
        STAGING(local_stream, by_poll, say_hello),
        STAGING(local_stream, by_large_poll, say_hello),
        STAGING(local_stream, by_select, say_hello),
        STAGING(local_stream, by_epoll, say_hello),
        STAGING(listener, by_accept, call_listener),
        STAGING(full_listener, by_connect, accept_one),
        STAGING(full_listener, refused, close_far),
        STAGING(full_receiver, by_sendto, take_datagrams),
    };
    return run_stagings(argc > 1 ? argv[1] : NULL, stagings, COUNT_OF(stagings));
}
