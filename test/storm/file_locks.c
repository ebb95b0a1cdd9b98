// An urgent task waits for a file lock that the task it has displaced holds. Every thread has such a pair, so none
// is idle to help.
#include "storm.h"

#include <errno.h>
#include <fcntl.h>
#include <omp.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 2, OFFSET = 5, SIZE = 3 };

struct way {
    int (*hold)(int file), (*wait)(int file);
};

static struct way way;
static int files[STORM_MOST_VICTIMS];
static _Atomic bool is_held[STORM_MOST_VICTIMS];
static struct tally waiters;
static _Atomic int next_file;

static int open_again(int file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    int other = open(path, O_RDWR);
    CHECK(other >= 0 && lseek(other, OFFSET, SEEK_SET) == OFFSET);
    return other;
}

static struct flock *range(struct flock *lock, short type)
{
    *lock = (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = OFFSET, .l_len = SIZE};
    return lock;
}

#define WRITING range(&(struct flock){0}, F_WRLCK)

static int exclusive(int file)
{
    return flock(file, LOCK_EX);
}

static int shared(int file)
{
    return flock(file, LOCK_SH);
}

static int of_open_file(int file)
{
    return fcntl(file, F_OFD_SETLKW, WRITING);
}

static int of_open_file64(int file)
{
    return fcntl64(file, F_OFD_SETLKW, WRITING);
}

static int of_process(int file)
{
    return fcntl(file, F_SETLKW, WRITING);
}

static int by_lockf(int file)
{
    return lockf(file, F_LOCK, SIZE);
}

static int by_lockf64(int file)
{
    return lockf64(file, F_LOCK, SIZE);
}

static void hold_until_all_wait(int victim)
{
    int file = open_again(files[victim]);
    CHECK(way.hold(file) == 0);
    storm_expose(victim);
    tally_await(&waiters, omp_get_max_threads() - 1);
    is_held[victim] = false;
    CHECK(close(file) == 0);
}

static void check_is_locked(int number)
{
    int file = open_again(files[number]);
    if (way.hold == exclusive) {
        CHECK(flock(file, LOCK_EX | LOCK_NB) == -1 && errno == EWOULDBLOCK);
        CHECK_EQ(flock(file, LOCK_SH | LOCK_NB), way.wait == shared ? 0 : -1);
    } else {
        struct flock lock = {.l_type = F_RDLCK};
        CHECK(fcntl(file, F_OFD_GETLK, &lock) == 0);
        CHECK(lock.l_type == F_WRLCK && lock.l_start == OFFSET && lock.l_len == SIZE);
    }
    CHECK(close(file) == 0);
}

static void wait_for_holder(void)
{
    int number = next_file++, file = open_again(files[number]);
    tally_add(&waiters);
    errno = EDOM;
    CHECK(way.wait(file) == 0 && errno == EDOM && !is_held[number]);
    check_is_locked(number);
    CHECK(close(file) == 0);
}

static void duel(struct way chosen)
{
    way = chosen;
    for (int round = 0; round < ROUNDS; round++) {
        waiters.value = 0;
        next_file = 0;
        for (int i = 0; i < STORM_MOST_VICTIMS; i++)
            is_held[i] = true;
        storm_duel(hold_until_all_wait, wait_for_holder, 1);
    }
}

static void whole_files(void)
{
    duel((struct way){exclusive, exclusive});
    duel((struct way){exclusive, shared});
}

static void ranges(void)
{
    int (*const waits[])(int) = {of_open_file, of_open_file64, of_process, by_lockf, by_lockf64};
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        duel((struct way){of_open_file, waits[i]});
}

// A holder that sleeps frees its thread, and the next task there wants the lock.
static void sleepers(void)
{
    enum { TASKS = 200 };
    static volatile int totals[2];
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 2 * TASKS; i++) {
#pragma omp task priority(i % 3)
        {
            int file = open_again(files[0]);
            CHECK((i % 2 ? exclusive : of_open_file)(file) == 0);
            int total = totals[i % 2];
            CHECK(usleep(100) == 0);
            totals[i % 2] = total + 1;
            CHECK(close(file) == 0);
        }
    }
    CHECK(totals[0] == TASKS && totals[1] == TASKS);
}

// From here on there are two threads, and the displaced task stays suspended.
static void hold_to_the_end(int victim)
{
    int file = open_again(files[victim]);
    CHECK(exclusive(file) == 0 && of_open_file(file) == 0);
    storm_expose(victim);
    storm_await_urgent();
    CHECK(close(file) == 0);
}

static void call_without_waiting(void)
{
    int file = open_again(files[0]);
    CHECK(flock(file, LOCK_EX | LOCK_NB) == -1 && errno == EWOULDBLOCK);
    CHECK(fcntl(file, F_OFD_SETLK, WRITING) == -1 && errno == EAGAIN);
    CHECK(lockf(file, F_TLOCK, SIZE) == -1 && errno == EAGAIN);
    CHECK(flock(file, LOCK_UN) == 0 && fcntl(file, F_SETLKW, range(&(struct flock){0}, F_UNLCK)) == 0);
    CHECK(exclusive(-1) == -1 && errno == EBADF);
    CHECK(by_lockf(-1) == -1 && errno == EBADF);
    CHECK(fcntl(file, F_SETLKW, NULL) == -1 && errno == EFAULT);
    CHECK(fcntl(file, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_pid = 1}) == -1 && errno == EINVAL);
    CHECK(fcntl(file, F_SETFD, FD_CLOEXEC) == 0 && fcntl64(file, F_GETFD) == FD_CLOEXEC);
    CHECK(close(file) == 0);
}

static void ignore(int number)
{
    (void)number;
}

static void time_out_by_signal(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM, ._sigev_un._tid = gettid()};
    struct itimerspec often = {{.tv_nsec = 5000000}, {.tv_nsec = 5000000}};
    int file = open_again(files[0]);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &often, NULL) == 0);
    CHECK(exclusive(file) == -1 && errno == EINTR);
    CHECK(of_open_file(file) == -1 && errno == EINTR);
    CHECK(timer_delete(timer) == 0 && close(file) == 0);
}

// Each process holds one file and waits for the other. The kernel tells one of them, which then lets go.
static bool meets_deadlock(int held, int wanted)
{
    bool is_told = of_process(wanted) != 0;
    CHECK(!is_told || errno == EDEADLK);
    CHECK(lockf(held, F_ULOCK, 0) == 0 && lockf(wanted, F_ULOCK, 0) == 0);
    return is_told;
}

static void deadlock_with_child(void)
{
    int ends[2], status;
    CHECK(pipe(ends) == 0 && of_process(files[1]) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(of_process(files[2]) == 0 && write(ends[1], "x", 1) == 1);
        _exit(meets_deadlock(files[2], files[1]));
    }
    CHECK(read(ends[0], &(char){0}, 1) == 1);
    bool is_told = meets_deadlock(files[1], files[2]);
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == !is_told);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void same_answers(void)
{
    storm_duel(hold_to_the_end, call_without_waiting, 1);
    storm_duel(hold_to_the_end, deadlock_with_child, 1);
    storm_duel(hold_to_the_end, time_out_by_signal, 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"whole_files", whole_files}, {"ranges", ranges}, {"sleepers", sleepers}, {"same_answers", same_answers}, {0}};
    for (int i = 0; i < STORM_MOST_VICTIMS; i++)
        CHECK((files[i] = memfd_create("locks", 0)) >= 0);
    return storm_main(argc, argv, scenarios);
}
