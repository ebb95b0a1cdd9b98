/* One thread forks while another makes the process's first OpenMP call. The child must be able to make its own.
 *
 * The call is held up at each of its stops in turn: under the lock of the loader's list, and where it reads a setting.
 * A fork that waits for the call, as it should, would never end the stop, so stops also end by themselves. */
#include "work.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STOP_MILLISECONDS = 20, STOPS_IN_CALL = 10, STOPS_IN_DLCLOSE = 2, NO_SUCH_STOP = 9 };

typedef int (*visitor)(struct dl_phdr_info *, size_t, void *);

static _Thread_local int stops_to_go, looks;
static _Thread_local bool raises_at_setting;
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
    looks++;
    real(pass_stop_under_lock, NULL);
    return real(visit, argument);
}

char *secure_getenv(const char *name)
{
    pass_stop();
    if (raises_at_setting && strncmp(name, "ULMT_", 5) == 0) {
        raises_at_setting = false;
        raise(SIGUSR1);
    }
    return getenv(name);
}

static void call_openmp(void)
{
    CHECK(omp_get_max_threads() > 0);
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

/* libulmt looks at the loader's list here too. The handle unloads nothing, so libc does not take that lock itself. */
static void *close_library(void *stop)
{
    await(&may_call);
    call_openmp();
    void *library = dlopen(NULL, RTLD_LAZY);
    stops_to_go = *(int *)stop;
    CHECK_EQ(dlclose(library), 0);
    has_called = true;
    return NULL;
}

static int status_of(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static pid_t (*make_child)(void) = fork;

static void work_in_child(void)
{
    pid_t child = make_child();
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

static int try_stop(void *(*caller)(void *), void (*forker)(void), int stop)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, caller, &stop), 0);
    forker();
    CHECK_EQ(pthread_join(thread, NULL), 0);
    return has_stopped ? 0 : NO_SUCH_STOP;
}

/* Each in a process that has made no OpenMP call yet. Without libulmt there would be no stops. */
static void try_every_stop(void *(*caller)(void *), void (*forker)(void), int fewest_stops)
{
    int stop = 0, status;
    do {
        printf("stop %d\n", ++stop);
        pid_t process = fork();
        if (process == 0)
            _exit(try_stop(caller, forker, stop));
        status = status_of(process);
    } while (status == 0);
    CHECK_EQ(status, NO_SUCH_STOP);
    CHECK(stop > fewest_stops);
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
    CHECK_EQ(pthread_atfork(start_call_and_lock, NULL, NULL), 0);
    CHECK_EQ(pthread_create(&thread, NULL, call_under_lock, &no_stop), 0);
    await(&has_stopped);
    pid_t child = fork();
    if (child == 0)
        _exit(omp_get_thread_num());
    CHECK_EQ(status_of(child), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

static void call_in_handler(void)
{
    CHECK_EQ(pthread_atfork(call_openmp, call_openmp, call_openmp), 0);
    work_in_child();
    work_in_child();
    do_work();
}

/* A process that believes some fork to be under way would never again look for new objects. */
static void await_look(void)
{
    for (int before = looks; looks == before; usleep(100)) {
#pragma omp parallel num_threads(1)
        CHECK_EQ(omp_get_thread_num(), 0);
    }
}

static pthread_t other_thread;

static void start_call_on_new_thread(void)
{
    static int no_stop;
    may_call = true;
    CHECK_EQ(pthread_create(&other_thread, NULL, make_first_call, &no_stop), 0);
    await_briefly(&has_called);
}

static void thread_in_child(void)
{
    CHECK_EQ(pthread_atfork(NULL, NULL, start_call_on_new_thread), 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK_EQ(pthread_join(other_thread, NULL), 0);
        await_look();
        _exit(0);
    }
    CHECK_EQ(status_of(child), 0);
}

static void *fork_at_stop(void *unused)
{
    await(&has_stopped);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK_EQ(status_of(child), 0);
    return unused;
}

static volatile pid_t handlers_child = -1;

static void fork_behind_other_thread(int number)
{
    (void)number;
    has_stopped = true;
    await_briefly(&has_forked);
    handlers_child = fork();
}

/* A signal handler forks inside the first call, for which another thread's fork is waiting. */
static void fork_in_signal(void)
{
    CHECK(signal(SIGUSR1, fork_behind_other_thread) != SIG_ERR);
    CHECK_EQ(pthread_create(&other_thread, NULL, fork_at_stop, NULL), 0);
    raises_at_setting = true;
    call_openmp();
    CHECK(handlers_child >= 0);
    if (handlers_child == 0) {
        await_look();
        _exit(0);
    }
    CHECK_EQ(status_of(handlers_child), 0);
    CHECK_EQ(pthread_join(other_thread, NULL), 0);
}

int main(int count, char **arguments)
{
    CHECK_EQ(count, 2);
    setvbuf(stdout, NULL, _IONBF, 0);
    // As in daemon and forkpty, and wherever libc comes before libulmt.
    if (getenv("FORK_PAST_WRAPPER"))
        make_child = (pid_t(*)(void))dlsym(dlopen("libc.so.6", RTLD_LAZY), "fork");
    if (strcmp(arguments[1], "fork_inside") == 0)
        try_every_stop(make_first_call, fork_inside, STOPS_IN_CALL);
    else if (strcmp(arguments[1], "fork_in_dlclose") == 0)
        try_every_stop(close_library, fork_inside, STOPS_IN_DLCLOSE);
    else if (strcmp(arguments[1], "fork_under_way") == 0)
        try_every_stop(make_first_call, fork_under_way, STOPS_IN_CALL);
    else if (strcmp(arguments[1], "thread_in_child") == 0)
        thread_in_child();
    else if (strcmp(arguments[1], "fork_in_signal") == 0)
        fork_in_signal();
    else if (strcmp(arguments[1], "handler_needs_lock") == 0)
        handler_needs_lock();
    else
        call_in_handler();
    return 0;
}
