// A task that holds a file lock is not preempted, for an urgent one might wait for the lock. Once it lets go, it is.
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

enum { ROUNDS = 20, OFFSET = 5, SIZE = 3 };

struct way {
    int (*hold)(int file), (*let_go)(int file);
};

static struct way way;
static int files[STORM_MOST_VICTIMS];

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

static int without_waiting(int file)
{
    return fcntl(file, F_SETLK, WRITING);
}

static int unlock_whole(int file)
{
    return flock(file, LOCK_UN);
}

static int unlock_of_open_file(int file)
{
    return fcntl(file, F_OFD_SETLK, range(&(struct flock){0}, F_UNLCK));
}

static int unlock_all_of_process(int file)
{
    return fcntl(file, F_SETLK, &(struct flock){.l_type = F_UNLCK});
}

static int unlock_by_lockf(int file)
{
    return lockf(file, F_ULOCK, SIZE);
}

static void hold_then_let_go(int victim)
{
    int file = open_again(files[victim]);
    errno = EDOM;
    CHECK(way.hold(file) == 0 && errno == EDOM);
    // Another range of the file is not the one that it holds.
    CHECK(fcntl(file, F_SETLK, &(struct flock){.l_type = F_UNLCK, .l_start = 100, .l_len = 1}) == 0);
    CHECK(!storm_expose(victim));
    CHECK(way.let_go(file) == 0);
    storm_await_urgent();
    CHECK(way.let_go == close || close(file) == 0);
}

static void duel(struct way chosen)
{
    way = chosen;
    storm_duel(hold_then_let_go, NULL, ROUNDS);
}

static void whole_files(void)
{
    duel((struct way){exclusive, close});
    duel((struct way){shared, unlock_whole});
}

static void ranges(void)
{
    duel((struct way){of_open_file, close});
    duel((struct way){of_open_file64, unlock_of_open_file});
    duel((struct way){of_process, unlock_all_of_process});
    duel((struct way){without_waiting, unlock_all_of_process});
    duel((struct way){by_lockf, unlock_by_lockf});
    duel((struct way){by_lockf64, close});
}

// A holder that sleeps keeps its thread, since the next task there might wait for the lock.
static void sleepers(void)
{
    enum { TASKS = 200 };
    static volatile int totals[2];
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 2 * TASKS; i++) {
#pragma omp task untied priority(i % 3)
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

// In a task, the calls answer as they do anywhere.
static void same_answers(void)
{
    int file = open_again(files[0]);
    CHECK(exclusive(file) == 0 && of_open_file(file) == 0);
#pragma omp parallel
#pragma omp single
#pragma omp task untied
    {
        call_without_waiting();
        deadlock_with_child();
        time_out_by_signal();
    }
    CHECK(close(file) == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"whole_files", whole_files}, {"ranges", ranges}, {"sleepers", sleepers}, {"same_answers", same_answers}, {0}};
    for (int i = 0; i < STORM_MOST_VICTIMS; i++)
        CHECK((files[i] = memfd_create("locks", 0)) >= 0);
    return storm_main(argc, argv, scenarios);
}
