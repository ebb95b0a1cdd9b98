// A call that ends early, by a timeout, a close or the peer's death, ends as it would have on its own thread.
#include "stage.h"

#include <setjmp.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>

enum { TIMEOUT_US = 300000 };

static atomic_int broken_pipes, has_peer_run;
static pid_t child;

static void count_broken_pipe(int number)
{
    broken_pipes += number == SIGPIPE;
}

static void expect_broken_pipes(int count)
{
    CHECK_EQ(atomic_exchange(&broken_pipes, 0), count);
}

static void only_run(void)
{
    has_peer_run = true;
}

// A slow machine may let the first timeouts pass before the peer has run.
#define UNTIL_PEER_HAS_RUN(check)                                                                                      \
    do {                                                                                                               \
        double start = omp_get_wtime();                                                                                \
        check;                                                                                                         \
        CHECK(omp_get_wtime() - start > 0.9e-6 * TIMEOUT_US);                                                          \
    } while (!atomic_exchange(&has_peer_run, false))

static void receive_times_out(void)
{
    set_timeout(near, SO_RCVTIMEO, TIMEOUT_US);
    UNTIL_PEER_HAS_RUN(CHECK_FAILS(read(near, bytes, 5), EAGAIN));
}

static void part_times_out(void)
{
    set_timeout(near, SO_RCVTIMEO, TIMEOUT_US);
    UNTIL_PEER_HAS_RUN(say_hello(); CHECK_EQ(recv(near, bytes, 100, MSG_WAITALL), 5));
}

static void send_times_out(void)
{
    set_timeout(near, SO_SNDTIMEO, TIMEOUT_US);
    ssize_t sent = send(near, bytes, LARGE, 0);
    CHECK(sent > 0 && sent < LARGE);
    UNTIL_PEER_HAS_RUN(CHECK_FAILS(send(near, bytes, LARGE, 0), EAGAIN));
    CHECK_EQ(recv(far, bytes, LARGE, MSG_DONTWAIT), sent);
}

static void listener(void)
{
    near = bound_socket(SOCK_STREAM, &(struct sockaddr_in){0});
    CHECK_EQ(listen(near, 1), 0);
}

static void accept_times_out(void)
{
    set_timeout(near, SO_RCVTIMEO, TIMEOUT_US);
    UNTIL_PEER_HAS_RUN(CHECK_FAILS(accept(near, NULL, NULL), EAGAIN));
}

static void poll_times_out(void)
{
    UNTIL_PEER_HAS_RUN(CHECK_EQ(poll(&(struct pollfd){near, POLLIN, 0}, 1, TIMEOUT_US / 1000), 0));
}

// select does not count a hang-up among the exceptions.
static void select_times_out(void)
{
    close_far();
    fd_set errors;
    FD_ZERO(&errors);
    UNTIL_PEER_HAS_RUN(FD_SET(near, &errors); struct timeval left = {.tv_usec = TIMEOUT_US};
                       CHECK_EQ(select(near + 1, NULL, NULL, &errors, &left), 0);
                       CHECK(!FD_ISSET(near, &errors) && !left.tv_sec && !left.tv_usec));
}

static void end_of_file(void)
{
    CHECK_EQ(read(near, bytes, 5), 0);
}

static void reset(void)
{
    CHECK_EQ(setsockopt(far, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)), 0);
    close_far();
}

static void is_reset(void)
{
    CHECK_EQ(write(near, "unread", 6), 6);
    CHECK_FAILS(recv(near, bytes, 5, 0), ECONNRESET);
}

static void hello_then_reset(void)
{
    say_hello();
    await_blocking();
    say_hello();
    reset();
}

static void part_then_error(void)
{
    CHECK_EQ(recv(near, bytes, 100, MSG_WAITALL), 10);
    CHECK_FAILS(recv(near, bytes, 100, 0), ECONNRESET);
}

static void part_is_sent(void)
{
    ssize_t sent = send(near, bytes, LARGE, 0);
    CHECK(sent > 0 && sent < LARGE);
    expect_broken_pipes(0);
}

static void part_is_sent_then_error(void)
{
    part_is_sent();
    CHECK_FAILS(send(near, bytes, 1, 0), ECONNRESET);
    CHECK_FAILS(send(near, bytes, 1, 0), EPIPE);
    expect_broken_pipes(1);
}

static void fill(void)
{
    while (send(near, bytes, LARGE, MSG_DONTWAIT) > 0)
        continue;
}

static void nothing_is_sent(void)
{
    fill();
    CHECK_FAILS(send(near, bytes, 1, 0), ECONNRESET);
    expect_broken_pipes(0);
}

static void part_is_written(void)
{
    ssize_t written = write(near, bytes, LARGE);
    CHECK(written > 0 && written < LARGE);
    expect_broken_pipes(1);
}

static jmp_buf before_write;

static void jump_away(int number)
{
    longjmp(before_write, number);
}

static void jumps_at_broken_pipe(void)
{
    CHECK_EQ(sigaction(SIGPIPE, &(struct sigaction){.sa_handler = jump_away, .sa_flags = SA_NODEFER}, NULL), 0);
    if (!setjmp(before_write))
        CHECK_EQ(write(near, bytes, LARGE), -LARGE);
    signal(SIGPIPE, count_broken_pipe);
    CHECK_EQ(close(near), 0);
}

static void with_child(void)
{
    tcp_stream();
    if ((child = fork()) == 0) {
        say_hello();
        pause();
    }
    close_far();
    CHECK_EQ(poll(&(struct pollfd){near, POLLIN, 0}, 1, -1), 1);
}

static void part_then_end(void)
{
    CHECK_EQ(recv(near, bytes, 100, MSG_WAITALL), 5);
    end_of_file();
}

static void kill_child(void)
{
    CHECK(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
}

// The number goes at once to a socket that has something to read.
static void reuse_number(void)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends) && write(ends[1], "wrong", 5) == 5);
    CHECK(dup2(ends[0], near) == near);
}

static void shut_and_close(void)
{
    shutdown(near, SHUT_RDWR);
    CHECK_EQ(close(near), 0);
    reuse_number();
}

static void shut_and_close_stream(void)
{
    shutdown(near, SHUT_RDWR);
    CHECK_EQ(fclose(fdopen(near, "r")), 0);
}

static void datagrams(void)
{
    near = bound_socket(SOCK_DGRAM, &(struct sockaddr_in){0});
}

static void accept_fails(void)
{
    CHECK_FAILS(accept(near, NULL, NULL), EINVAL);
}

static void still_gets_hello(void)
{
    CHECK(read(near, bytes, 100) == 5 && memcmp(bytes, "hello", 5) == 0);
}

static void replace_then_hello(void)
{
    reuse_number();
    linger();
    say_hello();
    CHECK_EQ(read(far, &(char){0}, 1), 0); // the old socket goes with the call
}

static void stop_reading(void)
{
    CHECK_EQ(shutdown(far, SHUT_RD), 0);
}

static void reopen_then_hello(void)
{
    CHECK(freopen("/dev/null", "r", fdopen(near, "r")));
    say_hello();
}

static void selects_closed(void)
{
    fd_set reads;
    FD_ZERO(&reads);
    FD_SET(near, &reads);
    CHECK(select(near + 1, &reads, NULL, NULL, NULL) == 1 && FD_ISSET(near, &reads));
}

static int event_set;

static void waits_in_set(void)
{
    struct epoll_event event = {EPOLLIN, {0}};
    CHECK((event_set = epoll_create1(0)) >= 0 && !epoll_ctl(event_set, EPOLL_CTL_ADD, near, &event));
    CHECK_EQ(epoll_wait(event_set, &event, 1, -1), 1);
}

static void close_set_then_hello(void)
{
    CHECK_EQ(close(event_set), 0);
    say_hello();
}

int main(int argc, char **argv)
{
    static const struct staging stagings[] = {
        STAGING(local_stream, receive_times_out, only_run),
        STAGING(tcp_stream, part_times_out, only_run),
        STAGING(local_stream, send_times_out, only_run),
        STAGING(listener, accept_times_out, only_run),
        STAGING(local_stream, poll_times_out, only_run),
        STAGING(pipe_to_near, select_times_out, only_run),
        STAGING(local_stream, end_of_file, close_far),
        STAGING(pipe_to_near, end_of_file, close_far),
        STAGING(local_stream, is_reset, close_far),
        STAGING(tcp_stream, is_reset, reset),
        STAGING(tcp_stream, part_then_error, hello_then_reset),
        STAGING(tcp_stream, part_is_sent_then_error, reset),
        STAGING(local_stream, part_is_sent, close_far),
        STAGING(local_stream, nothing_is_sent, close_far),
        STAGING(local_stream, part_is_sent, stop_reading),
        STAGING(pipe_to_far, part_is_written, close_far),
        STAGING(pipe_to_far, jumps_at_broken_pipe, close_far),
        STAGING(with_child, part_then_end, kill_child),
        STAGING(tcp_stream, end_of_file, shut_and_close),
        STAGING(local_stream, end_of_file, shut_and_close_stream),
        STAGING(datagrams, end_of_file, shut_and_close),
        STAGING(listener, accept_fails, shut_and_close),
        STAGING(local_stream, still_gets_hello, replace_then_hello),
        STAGING(local_stream, still_gets_hello, reopen_then_hello),
        STAGING(local_stream, selects_closed, shut_and_close_stream),
        STAGING(local_stream, waits_in_set, close_set_then_hello),
    };
    signal(SIGPIPE, count_broken_pipe);
    return run_stagings(argc > 1 ? argv[1] : NULL, stagings, COUNT_OF(stagings));
}
