// Blocking calls see no EINTR and no short count, and sleeps free their thread.
#include "storm.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

static const struct timespec BRIEF = {.tv_nsec = 100000};

static int silent[2], epoll_set;
static sem_t empty;

static struct timespec soon(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_nsec += BRIEF.tv_nsec;
    return (struct timespec){time.tv_sec + time.tv_nsec / 1000000000, time.tv_nsec % 1000000000};
}

static void wait_in_vain(int victim)
{
    struct pollfd file = {.fd = silent[0], .events = POLLIN};
    fd_set files;
    FD_ZERO(&files);
    FD_SET(silent[0], &files);
    sigset_t signals;
    sigemptyset(&signals);
    CHECK(select(silent[0] + 1, &files, NULL, NULL, &(struct timeval){.tv_usec = 100}) == 0);
    CHECK(!FD_ISSET(silent[0], &files));
    CHECK(pselect(1, &files, NULL, NULL, &BRIEF, NULL) == 0);
    CHECK(ppoll(&file, 1, &BRIEF, NULL) == 0);
    struct timespec end = soon();
    CHECK(sem_timedwait(&empty, &end) == -1 && errno == ETIMEDOUT);
    CHECK(sigtimedwait(&signals, NULL, &BRIEF) == -1 && errno == EAGAIN);
    CHECK(syscall(SYS_futex, &victim, FUTEX_WAIT_PRIVATE, victim, &BRIEF, NULL, 0) == -1 && errno == ETIMEDOUT);

    // These take a millisecond or more.
    static _Atomic unsigned turn;
    unsigned kind = turn++ % 24;
    char byte;
    CHECK(kind != 0 || poll(&file, 1, 1) == 0);
    CHECK(kind != 6 || epoll_wait(epoll_set, &(struct epoll_event){0}, 1, 1) == 0);
    CHECK(kind != 12 || (recv(silent[0], &byte, 1, 0) == -1 && errno == EAGAIN));
    CHECK(kind != 18 || (read(silent[0], &byte, 1) == -1 && errno == EAGAIN));
}

static void timed_waits(void)
{
    struct timeval limit = {.tv_usec = 1000};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, silent) == 0 && sem_init(&empty, 0, 0) == 0);
    CHECK(setsockopt(silent[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    epoll_set = epoll_create1(0);
    CHECK(epoll_ctl(epoll_set, EPOLL_CTL_ADD, silent[0], &(struct epoll_event){.events = EPOLLIN}) == 0);
    storm_rain(wait_in_vain, NULL, STORM_ROUNDS / 4);
}

// Under a lock a sleep blocks its thread, and the task is still a target for signals.
static void sleep_under_lock(int victim)
{
    (void)victim;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static _Atomic unsigned turn;
    unsigned kind = turn++ % 4;
    double start = storm_seconds();
    pthread_mutex_lock(&mutex);
    CHECK(kind != 0 || usleep(100) == 0);
    CHECK(kind != 1 || nanosleep(&BRIEF, NULL) == 0);
    CHECK(kind != 2 || clock_nanosleep(CLOCK_MONOTONIC, 0, &BRIEF, NULL) == 0);
    CHECK(kind != 3 || thrd_sleep(&BRIEF, NULL) == 0);
    pthread_mutex_unlock(&mutex);
    CHECK(storm_seconds() - start >= 99e-6);
}

static void sleeps(void)
{
    storm_rain(sleep_under_lock, NULL, STORM_ROUNDS);
}

enum { LARGE = 256 << 10 };
static int pipe_ends[2], socket_ends[2];

static void *drain(void *file)
{
    char data[16 << 10];
    while (read(*(int *)file, data, sizeof data) > 0)
        continue;
    return NULL;
}

static void write_much(int victim)
{
    (void)victim;
    static char data[LARGE];
    CHECK_EQ(write(pipe_ends[1], data, LARGE), LARGE);
    CHECK_EQ(send(socket_ends[1], data, LARGE, 0), LARGE);
}

static void large_writes(void)
{
    pthread_t readers[2];
    CHECK(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) == 0);
    CHECK(pthread_create(&readers[0], NULL, drain, pipe_ends) == 0);
    CHECK(pthread_create(&readers[1], NULL, drain, socket_ends) == 0);
    storm_rain(write_much, NULL, STORM_ROUNDS / 2);
    close(pipe_ends[1]);
    close(socket_ends[1]);
    CHECK(pthread_join(readers[0], NULL) == 0 && pthread_join(readers[1], NULL) == 0);
}

static int zeros;

static void read_much(int victim)
{
    (void)victim;
    static char data[LARGE];
    CHECK_EQ(pread(zeros, data, LARGE, 0), LARGE);
    CHECK_EQ(preadv(zeros, &(struct iovec){data, LARGE}, 1, 0), LARGE);
    CHECK_EQ(getentropy(data, 256), 0); // not wrapped: libc tries again by itself
}

static void large_reads(void)
{
    CHECK((zeros = open("/dev/zero", O_RDONLY)) >= 0);
    storm_rain(read_much, NULL, STORM_ROUNDS / 4);
}

// A thread in a blocking call may look like the best one to interrupt, but the urgent task must go to another.
static void beside_blocked(void)
{
    struct tally started = {0}, urgent_done = {0};
    CHECK(pipe(pipe_ends) == 0);
#pragma omp parallel num_threads(3)
#pragma omp master
    for (int round = 1; round <= 100; round++) {
#pragma omp task priority(1) shared(started, urgent_done)
        {
            tally_add(&started);
            tally_await(&urgent_done, 2 * round - 1);
        }
        tally_await(&started, round);
#pragma omp task shared(urgent_done)
        {
            char byte;
            storm_about_to_sleep();
            CHECK(read(pipe_ends[0], &byte, 1) == 1);
            tally_add(&urgent_done);
        }
        storm_await_sleeper(round);
#pragma omp task priority(2) shared(urgent_done)
        tally_add(&urgent_done);
        tally_await(&urgent_done, 2 * round - 1);
        CHECK(write(pipe_ends[1], "x", 1) == 1);
        tally_await(&urgent_done, 2 * round);
    }
}

static void pollers(void)
{
    enum { POLLERS = 50 };
    struct tally started = {0};
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < POLLERS; i++) {
#pragma omp task untied
        for (tally_add(&started); tally_read(&started) < POLLERS;)
            CHECK((i % 5 ? usleep(500) : poll(NULL, 0, 1)) == 0);
    }
}

static void bad_arguments(void)
{
#pragma omp parallel
#pragma omp single
#pragma omp task
    {
        struct timespec bad = {.tv_nsec = -1};
        CHECK(nanosleep(&bad, NULL) == -1 && errno == EINVAL);
        CHECK(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &BRIEF, NULL) == EINVAL);
        CHECK(ppoll(NULL, 0, &bad, NULL) == -1 && errno == EINVAL);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){.tv_sec = -1}) == -1 && errno == EINVAL);
        CHECK(read(-1, &bad, 1) == -1 && errno == EBADF);
        pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
        CHECK(pthread_mutex_unlock(&mutex) == EPERM && pthread_mutex_lock(&mutex) == 0);
        CHECK(pthread_mutex_lock(&mutex) == EDEADLK && pthread_mutex_unlock(&mutex) == 0);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"timed_waits", timed_waits},
        {"sleeps", sleeps},
        {"large_writes", large_writes},
        {"large_reads", large_reads},
        {"pollers", pollers},
        {"beside_blocked", beside_blocked},
        {"bad_arguments", bad_arguments},
        {0},
    };
    return storm_main(argc, argv, scenarios);
}
