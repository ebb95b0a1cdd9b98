// The program's signals end a suspended call as they end one on its thread. All of this is right on libgomp too.
#include "stage.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>

static atomic_int signals, is_over;
static sigjmp_buf before_call;
static jmp_buf before_plain_call;

static void count(int number)
{
    signals += number == SIGALRM;
}

static void handle(void (*handler)(int), int flags)
{
    CHECK_EQ(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL), 0);
}

// Again and again, since a thread that is still busy misses one.
static void *keep_signalling(void *thread)
{
    for (int round = 0; !is_over; round++) {
        linger();
        if (waiter_thread && thread_sleeps(waiter_thread))
            pthread_kill(*(pthread_t *)thread, SIGALRM);
        if (round == 8 && far >= 0)
            say_hello();
    }
    return NULL;
}

static void under_signals(void (*waiter)(void))
{
    pthread_t self = pthread_self(), sender;
    is_over = signals = 0;
    waiter_thread = 0;
    CHECK_EQ(pthread_create(&sender, NULL, keep_signalling, &self), 0);
#pragma omp parallel num_threads(1)
#pragma omp task untied
    {
        waiter_thread = secret_thread_id();
        waiter();
        waiter_thread = 0;
    }
    is_over = true;
    CHECK_EQ(pthread_join(sender, NULL), 0);
}

static void silent_peer(void)
{
    local_stream();
    far = -1;
}

static void read_is_interrupted(void)
{
    CHECK_FAILS(read(near, bytes, 5), EINTR);
}

static void accept_is_interrupted(void)
{
    CHECK_FAILS(accept(near, NULL, NULL), EINTR);
}

static void later_task_reads(void)
{
#pragma omp task untied
    CHECK_EQ(read(far, bytes, 5), 1);
    read_is_interrupted();
    waiter_thread = 0;
    CHECK_EQ(write(near, "x", 1), 1);
}

static void earliest_task_is_interrupted(void)
{
    handle(count, 0);
    local_stream();
    under_signals(later_task_reads);
}

static void without_restart(void)
{
    handle(count, 0);
    silent_peer();
    under_signals(read_is_interrupted);
    near = bound_socket(SOCK_STREAM, &(struct sockaddr_in){0});
    CHECK_EQ(listen(near, 1), 0);
    under_signals(accept_is_interrupted);
}

static void in_named_pipe(void)
{
    char name[64];
    snprintf(name, sizeof name, "fifo.%d", getpid());
    CHECK(!mkfifo(name, 0600) && (near = open(name, O_RDWR)) >= 0 && !unlink(name));
    far = -1;
    handle(count, 0);
    under_signals(read_is_interrupted);
    CHECK(write(near, "x", 1) == 1 && read(near, bytes, 5) == 1); // nobody is still reading
}

static void read_goes_on(void)
{
    CHECK_EQ(read(near, bytes, 5), 5);
}

// The timeout of another wait must not make the signal look like one without SA_RESTART.
static void read_goes_on_beside_timer(void)
{
#pragma omp task untied
    read_goes_on();
    while (signals < 3)
        poll(&(struct pollfd){far, POLLIN, 0}, 1, 10000);
#pragma omp taskwait
}

static void poll_is_interrupted(void)
{
    CHECK_FAILS(poll(&(struct pollfd){near, POLLIN, 0}, 1, -1), EINTR);
}

static void part_is_received(void)
{
    CHECK_EQ(recv(near, bytes, 100, MSG_WAITALL), 5);
}

static void with_restart(void)
{
    handle(count, SA_RESTART);
    local_stream();
    under_signals(read_goes_on);
    under_signals(read_goes_on_beside_timer);
    silent_peer();
    under_signals(poll_is_interrupted);
    local_stream();
    say_hello();
    far = -1;
    under_signals(part_is_received);
}

static void close_near(int number)
{
    count(number);
    close(near);
}

static void read_finds_it_closed(void)
{
    CHECK_FAILS(read(near, bytes, 5), EBADF);
}

static void handler_closes(void)
{
    handle(close_near, SA_RESTART);
    silent_peer();
    under_signals(read_finds_it_closed);
}

static void write_by_proxy(int expected)
{
#pragma omp parallel num_threads(1)
#pragma omp task untied
    CHECK_EQ(pwritev2(near, &(struct iovec){bytes, 1}, 1, -1, 0), expected);
}

static void blocked_broken_pipe(void)
{
    sigset_t broken;
    CHECK(!sigemptyset(&broken) && !sigaddset(&broken, SIGPIPE) && !pthread_sigmask(SIG_BLOCK, &broken, NULL));
    pipe_to_far();
    close_far();
    write_by_proxy(-1);
    CHECK_EQ(sigtimedwait(&broken, NULL, &(struct timespec){0}), SIGPIPE);
    CHECK_EQ(pthread_sigmask(SIG_UNBLOCK, &broken, NULL), 0);
    pipe_to_far();
    write_by_proxy(1);
}

static void jump(int number)
{
    waiter_thread = 0;
    siglongjmp(before_call, number);
}

static void read_is_left(void)
{
    if (!sigsetjmp(before_call, 1))
        CHECK_EQ(read(near, bytes, 5), 99);
    usleep(1);
}

static void handler_jumps(void)
{
    handle(jump, 0);
    silent_peer();
    under_signals(read_is_left);
}

static void jump_plainly(int number)
{
    longjmp(before_plain_call, number);
}

static void alarm_jumps(void)
{
    handle(jump_plainly, SA_NODEFER);
#pragma omp parallel num_threads(1)
#pragma omp task untied
    {
        if (!setjmp(before_plain_call)) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200000}}, NULL);
            CHECK_EQ(sleep(100), 999);
        }
        usleep(1);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(without_restart), SCENARIO(in_named_pipe),      SCENARIO(earliest_task_is_interrupted),
        SCENARIO(with_restart),    SCENARIO(handler_closes),     SCENARIO(handler_jumps),
        SCENARIO(alarm_jumps),     SCENARIO(blocked_broken_pipe)};
    return run_scenario(argc > 1 ? argv[1] : NULL, scenarios, COUNT_OF(scenarios));
}
