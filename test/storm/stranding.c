// An urgent task waits for something that only the task it preempted can do. No other thread is free to adopt that one.
#include "storm.h"

#include <linux/futex.h>
#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROUNDS = 6, LARGE = 1 << 20 };

struct way {
    const char *name;
    void (*prepare)(void), (*wait)(void), (*release)(void);
};

static const struct way *way;
static struct tally has_started, is_released, helper_is_ready;
static int pipe_ends[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static pthread_t helper;
static char data[LARGE];

static void release(void)
{
    tally_add(&is_released);
}

static void spin(void)
{
    while (!tally_read(&is_released))
        continue;
}

static void spin_in_libc(void)
{
    while (!tally_read(&is_released))
        snprintf(data, 100, "%f", storm_seconds());
}

static void keep_sleeping(void)
{
    while (!tally_read(&is_released))
        usleep(100);
}

static void wait_on_futex(void)
{
    while (!tally_read(&is_released))
        syscall(SYS_futex, &is_released.value, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
}

static void *hold_locks(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&rwlock);
    tally_add(&helper_is_ready);
    tally_await(&is_released, 1);
    pthread_rwlock_unlock(&rwlock);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void start_helper(void)
{
    helper_is_ready.value = 0;
    CHECK(pthread_create(&helper, NULL, hold_locks, NULL) == 0);
    tally_await(&helper_is_ready, 1);
}

static void join_helper(void)
{
    CHECK(pthread_join(helper, NULL) == 0);
}

static void wait_for_mutex(void)
{
    CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
    join_helper();
}

static void wait_for_rwlock(void)
{
    CHECK(pthread_rwlock_rdlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
    join_helper();
}

// Without a loop, as careless programs do it: a wake-up for no reason would show.
static void wait_for_condition(void)
{
    pthread_mutex_lock(&mutex);
    if (!tally_read(&is_released))
        CHECK(pthread_cond_wait(&condition, &mutex) == 0);
    pthread_mutex_unlock(&mutex);
}

static void signal_condition(void)
{
    pthread_mutex_lock(&mutex);
    release();
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&condition);
}

// The waiter must not wake before its time.
static void signal_late(void)
{
    double end = storm_seconds() + 0.02;
    while (storm_seconds() < end)
        continue;
    signal_condition();
}

static void wait_for_semaphore(void)
{
    CHECK(sem_wait(&semaphore) == 0);
}

static void post(void)
{
    release();
    sem_post(&semaphore);
}

static void read_byte(void)
{
    CHECK(read(pipe_ends[0], data, 1) == 1);
}

static void write_byte(void)
{
    release();
    CHECK(write(pipe_ends[1], "x", 1) == 1);
}

static void wait_by_poll(void)
{
    CHECK(poll(&(struct pollfd){.fd = pipe_ends[0], .events = POLLIN}, 1, -1) == 1);
    read_byte();
}

static void wait_by_select(void)
{
    fd_set files;
    FD_ZERO(&files);
    FD_SET(pipe_ends[0], &files);
    CHECK(select(pipe_ends[0] + 1, &files, NULL, NULL, NULL) == 1 && FD_ISSET(pipe_ends[0], &files));
    read_byte();
}

static void wait_by_epoll(void)
{
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    CHECK(epoll_ctl(set, EPOLL_CTL_ADD, pipe_ends[0], &event) == 0 && epoll_wait(set, &event, 1, -1) == 1);
    close(set);
    read_byte();
}

static void write_much(void)
{
    CHECK_EQ(write(pipe_ends[1], data, LARGE), LARGE);
}

static void read_much(void)
{
    static char got[LARGE];
    release();
    for (ssize_t count, left = LARGE; left; left -= count)
        CHECK((count = read(pipe_ends[0], got, (size_t)left)) > 0);
}

static const struct way ways[] = {
    {"spin", NULL, spin, release},
    {"spin_in_libc", NULL, spin_in_libc, release},
    {"sleep", NULL, keep_sleeping, release},
    {"futex", NULL, wait_on_futex, release},
    {"mutex", start_helper, wait_for_mutex, release},
    {"rwlock", start_helper, wait_for_rwlock, release},
    {"join", start_helper, join_helper, release},
    {"condition", NULL, wait_for_condition, signal_condition},
    {"patient", NULL, wait_for_condition, signal_late},
    {"semaphore", NULL, wait_for_semaphore, post},
    {"read", NULL, read_byte, write_byte},
    {"poll", NULL, wait_by_poll, write_byte},
    {"select", NULL, wait_by_select, write_byte},
    {"epoll", NULL, wait_by_epoll, write_byte},
    {"write", NULL, write_much, read_much},
};

static void victim(int number)
{
    has_started.value = is_released.value = 0;
    if (way->prepare)
        way->prepare();
    storm_expose(number);
    tally_await(&has_started, 1);
    way->release();
}

static void wait_unbound(void)
{
    tally_add(&has_started);
    way->wait();
    CHECK(tally_read(&is_released));
}

static void wait_bound(void)
{
    volatile int thread = omp_get_thread_num();
    wait_unbound();
    CHECK_EQ(omp_get_thread_num(), thread);
}

// Arguments: the names of ways to wait, or none for all; before them, "no_timers".
int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    CHECK(pipe(pipe_ends) == 0 && sem_init(&semaphore, 0, 0) == 0);
    if (argc > 1 && strcmp(argv[1], "no_timers") == 0) {
        CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0}) == 0);
        argc--, argv++;
    }
    for (way = ways; way < ways + sizeof ways / sizeof *ways; way++) {
        bool is_chosen = argc == 1;
        for (int i = 1; i < argc; i++)
            is_chosen |= strcmp(argv[i], way->name) == 0;
        if (!is_chosen)
            continue;
        printf("%s\n", way->name);
        storm_duel(victim, wait_unbound, ROUNDS);
        // The victim needs a lock for these, and so the member that a bound waiter has taken.
        if (way->wait != wait_for_condition)
            storm_duel(victim, wait_bound, ROUNDS);
    }
    return 0;
}
