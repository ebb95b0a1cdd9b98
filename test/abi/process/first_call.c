/* One thread forks while another makes the process's first OpenMP call. The child must be able to make its own.
 *
 * The call is held up at each of its stops in turn: under the lock of the loader's list, and where it reads a setting.
 * A fork that waits for the call, as it should, would never end the stop, so stops also end by themselves. */
#include "work.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_MILLISECONDS = 20, FEWEST_STOPS = 10, NO_SUCH_STOP = 9 };

typedef int (*visitor)(struct dl_phdr_info *, size_t, void *);

static _Thread_local int stops_to_go;
static atomic_bool may_call, has_stopped, has_called, has_forked;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void await(const atomic_bool *flag)
{
    while (!*flag)
        usleep(100);
}

static void await_briefly(const atomic_bool *flag)
{
    for (int waited = 0; waited < STOP_MILLISECONDS && !*flag; waited++)
        usleep(1000);
}

static void pass_stop(void)
{
    if (stops_to_go && --stops_to_go == 0) {
        has_stopped = true;
        await_briefly(&has_forked);
    }
}

static int pass_stop_under_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    pass_stop();
    return 1;
}

int dl_iterate_phdr(visitor visit, void *argument)
{
    static int (*_Atomic real)(visitor, void *);
    if (!real)
        real = (int (*)(visitor, void *))dlsym(RTLD_NEXT, "dl_iterate_phdr");
    real(pass_stop_under_lock, NULL);
    return real(visit, argument);
}

char *getenv(const char *name)
{
    pass_stop();
    return secure_getenv(name);
}

static void *make_first_call(void *stop)
{
    await(&may_call);
    stops_to_go = *(int *)stop;
#pragma omp parallel num_threads(1)
#pragma omp task priority(1)
    CHECK_EQ(omp_get_thread_num(), 0);
    has_called = true;
    return NULL;
}

static int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void work_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        do_work();
        _exit(0);
    }
    has_forked = true;
    CHECK_EQ(status_of(child), 0);
}

static void start_call_and_await_stop(void)
{
    may_call = true;
    while (!has_stopped && !has_called)
        usleep(100);
}

static void fork_inside(void)
{
    start_call_and_await_stop();
    work_in_child();
}

static void start_call_in_fork(void)
{
    may_call = true;
    await_briefly(&has_stopped);
}

static void fork_under_way(void)
{
    CHECK_EQ(pthread_atfork(start_call_in_fork, NULL, NULL), 0);
    work_in_child();
}

static int try_stop(void (*forker)(void), int stop)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, make_first_call, &stop), 0);
    forker();
    CHECK_EQ(pthread_join(thread, NULL), 0);
    return has_stopped ? 0 : NO_SUCH_STOP;
}

/* Each in a process that has made no OpenMP call yet. Without libulmt there would be no stops. */
static void try_every_stop(void (*forker)(void))
{
    int stop = 0, status;
    do {
        printf("stop %d\n", ++stop);
        pid_t process = fork();
        if (process == 0)
            _exit(try_stop(forker, stop));
        status = status_of(process);
    } while (status == 0);
    CHECK_EQ(status, NO_SUCH_STOP);
    CHECK(stop > FEWEST_STOPS);
}

static void skip_unless_handlers_may_register(void)
{
    if (!__GLIBC_PREREQ(2, 36))
        exit(CHECK_SKIPPED);
}

static void *call_under_lock(void *stop)
{
    pthread_mutex_lock(&mutex);
    has_stopped = true;
    make_first_call(stop);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void start_call_and_lock(void)
{
    may_call = true;
    pthread_mutex_lock(&mutex);
}

static void handler_needs_lock(void)
{
    pthread_t thread;
    int no_stop = 0;
    skip_unless_handlers_may_register();
    CHECK_EQ(pthread_atfork(start_call_and_lock, NULL, NULL), 0);
    CHECK_EQ(pthread_create(&thread, NULL, call_under_lock, &no_stop), 0);
    await(&has_stopped);
    pid_t child = fork();
    if (child == 0)
        _exit(omp_get_thread_num());
    CHECK_EQ(status_of(child), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

static void call_openmp(void)
{
    CHECK(omp_get_max_threads() > 0);
}

static void call_in_handler(void)
{
    skip_unless_handlers_may_register();
    CHECK_EQ(pthread_atfork(call_openmp, call_openmp, call_openmp), 0);
    work_in_child();
    work_in_child();
    do_work();
}

int main(int count, char **arguments)
{
    CHECK_EQ(count, 2);
    setvbuf(stdout, NULL, _IONBF, 0);
    if (strcmp(arguments[1], "fork_inside") == 0)
        try_every_stop(fork_inside);
    else if (strcmp(arguments[1], "fork_under_way") == 0)
        try_every_stop(fork_under_way);
    else if (strcmp(arguments[1], "handler_needs_lock") == 0)
        handler_needs_lock();
    else
        call_in_handler();
    return 0;
}
