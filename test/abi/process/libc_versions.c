/* A wrapper means what the program's own version of the function means, on whichever glibc it runs. */
#include "sched/scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define FIRST_VERSION(name)                                                                                            \
    extern __typeof__(name) first_##name;                                                                              \
    __asm__(".symver first_" #name ", " #name "@GLIBC_2.2.5")

FIRST_VERSION(pthread_kill);
FIRST_VERSION(posix_spawn);
FIRST_VERSION(posix_spawnp);
FIRST_VERSION(pthread_cond_init);
FIRST_VERSION(pthread_cond_destroy);
FIRST_VERSION(pthread_cond_timedwait);
/* These had no argument for the size. */
int first_sched_getaffinity(pid_t thread, cpu_set_t *set);
int first_sched_setaffinity(pid_t thread, const cpu_set_t *set);
__asm__(".symver first_sched_getaffinity, sched_getaffinity@GLIBC_2.3.3");
__asm__(".symver first_sched_setaffinity, sched_setaffinity@GLIBC_2.3.3");

enum { WAIT_NANOSECONDS = 2000000, SECOND = 1000000000, ROUNDS = 8 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition;

static void *end_at_once(void *unused)
{
    return unused;
}

static void kill_ended_thread(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, end_at_once, NULL), 0);
    while (first_pthread_kill(thread, 0) != ESRCH)
        usleep(100);
    CHECK_EQ(pthread_kill(thread, 0), __GLIBC_PREREQ(2, 34) ? 0 : ESRCH);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

/* The status of the child, or minus the error. */
static int spawn_with(__typeof__(posix_spawn) *spawn, char *path)
{
    pid_t child;
    int status, error = spawn(&child, path, NULL, NULL, (char *[]){path, NULL}, environ);
    CHECK(error || waitpid(child, &status, 0) == child);
    return error ? -error : WEXITSTATUS(status);
}

/* Only the first versions give a script without "#!" to the shell. */
static void spawn_bare_script(void)
{
    char path[] = "./script-XXXXXX";
    int file = mkstemp(path);
    CHECK(write(file, "exit 7\n", 7) == 7 && close(file) == 0 && chmod(path, S_IRWXU) == 0);
    int results[] = {spawn_with(first_posix_spawn, path), spawn_with(first_posix_spawnp, path),
                     spawn_with(posix_spawn, path)};
    unlink(path);
    CHECK_EQ(results[0], 7);
    CHECK_EQ(results[1], 7);
    CHECK_EQ(results[2], -ENOEXEC);
}

static void keep_affinity(void)
{
    cpu_set_t old, current;
    CHECK_EQ(first_sched_getaffinity(0, &old), 0);
    CHECK_EQ(first_sched_setaffinity(0, &old), 0);
    CHECK_EQ(sched_getaffinity(0, sizeof current, &current), 0);
    CHECK(CPU_EQUAL(&old, &current));
}

static long long now_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * (long long)SECOND + now.tv_nsec;
}

/* By another clock than the condition's, the wait would end at once or never. */
static void wait_in_full(__typeof__(pthread_cond_timedwait) *wait, clockid_t clock)
{
    long long end = now_on(clock) + WAIT_NANOSECONDS;
    int result;
    while ((result = wait(&condition, &mutex, &(struct timespec){end / SECOND, end % SECOND})) == 0)
        continue;
    CHECK_EQ(result, ETIMEDOUT);
    CHECK(now_on(clock) >= end);
}

static void *signal_condition(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    return unused;
}

/* Signals change the fields beside the one that holds the clock. */
static void wait_by_clock(clockid_t clock)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_init(&condition, &attributes);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t thread;
        wait_in_full(pthread_cond_timedwait, clock);
        CHECK_EQ(pthread_create(&thread, NULL, signal_condition, NULL), 0);
        pthread_cond_wait(&condition, &mutex);
        pthread_mutex_unlock(&mutex);
        pthread_join(thread, NULL);
        pthread_mutex_lock(&mutex);
    }
    pthread_cond_destroy(&condition);
}

static void wait_for_conditions(void)
{
    pthread_mutex_lock(&mutex);
    wait_by_clock(CLOCK_MONOTONIC);
    wait_by_clock(CLOCK_REALTIME);
    first_pthread_cond_init(&condition, NULL);
    wait_in_full(first_pthread_cond_timedwait, CLOCK_REALTIME);
    first_pthread_cond_destroy(&condition);
    pthread_mutex_unlock(&mutex);
}

/* None of these may need the waits by a chosen clock, which came with glibc 2.30. */
static void time_out(void)
{
    static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
    const struct timespec past = {.tv_sec = 1};
    mtx_t c11_mutex;
    cnd_t c11_condition;
    sem_t semaphore;
    CHECK(mtx_init(&c11_mutex, mtx_timed) == thrd_success && cnd_init(&c11_condition) == thrd_success);
    CHECK(mtx_lock(&c11_mutex) == thrd_success && mtx_timedlock(&c11_mutex, &past) == thrd_timedout);
    CHECK_EQ(cnd_timedwait(&c11_condition, &c11_mutex, &past), thrd_timedout);
    CHECK_EQ(mtx_unlock(&c11_mutex), thrd_success);
    CHECK(pthread_rwlock_rdlock(&shared) == 0 && pthread_rwlock_timedwrlock(&shared, &past) == ETIMEDOUT);
    CHECK(pthread_rwlock_unlock(&shared) == 0 && pthread_rwlock_wrlock(&shared) == 0);
    CHECK(pthread_rwlock_timedrdlock(&shared, &past) == EDEADLK && pthread_rwlock_unlock(&shared) == 0);
    CHECK(sem_init(&semaphore, 0, 0) == 0 && sem_timedwait(&semaphore, &past) == -1 && errno == ETIMEDOUT);
}

/* A probe finds a function only if this glibc has it. A program that was linked to it then reaches the wrapper. */
static void probe_for_newer_functions(void)
{
    static const char *const functions[][2] = {
        {"getcpu", "GLIBC_2.29"},
        {"gettid", "GLIBC_2.30"},
        {"pthread_cond_clockwait", "GLIBC_2.30"},
        {"pthread_mutex_clocklock", "GLIBC_2.30"},
        {"pthread_rwlock_clockrdlock", "GLIBC_2.30"},
        {"pthread_rwlock_clockwrlock", "GLIBC_2.30"},
        {"sem_clockwait", "GLIBC_2.30"},
        {"_Fork", "GLIBC_2.34"},
        {"epoll_pwait2", "GLIBC_2.35"},
    };
    void *libc = dlopen("libpthread.so.0", RTLD_LAZY); /* which leads to libc too */
    CHECK(libc);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        const char *name = functions[i][0];
        void *real = dlsym(libc, name), *probed = dlsym(RTLD_DEFAULT, name);
        printf("%s\n", name);
        CHECK_EQ(probed != NULL, real != NULL);
        CHECK(!real || probed != real || dlvsym(RTLD_DEFAULT, name, functions[i][1]) != real);
    }
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {{"kill", kill_ended_thread}, {"spawn", spawn_bare_script},
                                                {"affinity", keep_affinity}, {"conditions", wait_for_conditions},
                                                {"timeouts", time_out},      {"probes", probe_for_newer_functions}};
    CHECK_EQ(count, 2);
    CHECK_EQ(run_scenario(arguments[1], scenarios, COUNT_OF(scenarios)), 0);
#pragma omp parallel
#pragma omp single
#pragma omp task priority(1)
    CHECK_EQ(run_scenario(arguments[1], scenarios, COUNT_OF(scenarios)), 0);
    return 0;
}
