// The monitor, its spares, and who has a member's number. Hardly any of this can finish on libgomp.
#include "stage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

static atomic_long member, other_member;
static atomic_int has_newcomer, is_released, other_may_idle, ended;

// The newcomer keeps thread 0 until it is released, and waits where it cannot be moved. Thread 1, if any, stays away.
static void on_spare(void (*function)(void))
{
    int ends[2];
    CHECK_EQ(pipe(ends), 0);
    pairs->pipe[1] = ends[1];
    has_newcomer = 0;
    member = secret_thread_id();
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        other_member = secret_thread_id();
        doze_until(&other_may_idle, 1);
    } else {
#pragma omp task
        {
#pragma omp task priority(URGENT)
            {
                has_newcomer = 1;
                CHECK_EQ(read(ends[0], &(char){0}, 1), 1);
            }
            spin_until(&has_newcomer, 1);
            CHECK(secret_thread_id() != member);
            function();
        }
    }
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void return_to_member(void)
{
    release_newcomer(0);
    while (secret_thread_id() != member)
        continue;
}

static void spare_and_back(void)
{
    on_spare(return_to_member);
}

// The other member cannot take a task that holds a lock, and has gone to sleep by the time that it could.
static void outlast_idle_member(void)
{
#pragma omp critical
    {
        other_may_idle = 1;
        do
            linger();
        while (!other_member || !thread_sleeps(other_member));
    }
    while (secret_thread_id() != other_member)
        continue;
    release_newcomer(0);
}

static void sleeping_member_takes_over(void)
{
    on_spare(outlast_idle_member);
}

static void borrow_number(void)
{
    CHECK_EQ(bind_to_thread(), 0);
    CHECK(secret_thread_id() != member);
    release_newcomer(0);
}

static void spare_borrows_number(void)
{
    on_spare(borrow_number);
}

// A question about the kernel's thread takes it off the spare, whatever it holds.
static void move_to_member(void)
{
    release_newcomer(0);
    CHECK_EQ(syscall(SYS_gettid), member);
}

// These know their owner by its thread.
static pthread_mutex_t checking = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void move_with_locks(void)
{
    CHECK(!pthread_mutex_lock(&checking) && !pthread_mutex_lock(&recursive) && !pthread_rwlock_wrlock(&rwlock));
    move_to_member();
    CHECK_EQ(pthread_mutex_lock(&checking), EDEADLK);
    CHECK_EQ(pthread_mutex_unlock(&checking), 0);
    CHECK_EQ(pthread_mutex_unlock(&checking), EPERM);
    CHECK_EQ(pthread_rwlock_unlock(&rwlock), 0);
    CHECK_EQ(pthread_mutex_trylock(&recursive), 0);
    CHECK_EQ(pthread_mutex_unlock(&recursive), 0);
    CHECK_EQ(pthread_mutex_unlock(&recursive), 0);
}

static void locks_move_with_task(void)
{
    on_spare(move_with_locks);
    CHECK(!pthread_mutex_trylock(&checking) && !pthread_mutex_trylock(&recursive));
    CHECK_EQ(pthread_rwlock_trywrlock(&rwlock), 0);
}

// Each returns the niceness of what it has started.
static int (*start_something)(void);
static int usual_niceness;

static int niceness(void)
{
    return 20 - (int)raw_call(SYS_getpriority, PRIO_PROCESS, 0, 0, 0);
}

static void *note_niceness(void *result)
{
    *(int *)result = niceness();
    return NULL;
}

static int of_thread(void)
{
    pthread_t thread;
    int result = 0;
    CHECK(pthread_create(&thread, NULL, note_niceness, &result) == 0 && pthread_join(thread, NULL) == 0);
    return result;
}

static int of_child(pid_t child)
{
    int status = 0;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return (signed char)WEXITSTATUS(status);
}

static int of_fork(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(niceness());
    return of_child(child);
}

#define TELL_NICENESS "exit $(($(nice) & 255))"

static int of_spawn(void)
{
    pid_t child = 0;
    CHECK_EQ(posix_spawnp(&child, "sh", NULL, NULL, (char *[]){"sh", "-c", TELL_NICENESS, NULL}, environ), 0);
    return of_child(child);
}

static int of_system(void)
{
    return (signed char)WEXITSTATUS(system(TELL_NICENESS));
}

static void start_from_spare(void)
{
    CHECK(niceness() > usual_niceness);
    CHECK_EQ(start_something(), usual_niceness);
    release_newcomer(0);
}

static void niceness_is_not_inherited(void)
{
    int (*const ways[])(void) = {of_thread, of_fork, of_spawn, of_system};
    if ((usual_niceness = niceness()) == 19)
        exit(CHECK_SKIPPED);
    unsetenv("LD_PRELOAD");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        start_something = ways[i];
        on_spare(start_from_spare);
    }
}

// Two equals in a team of one. The elder yields to the newcomer, which then asks for the member's number.
static void elder_and_newcomer(void (*elder)(void), void (*newcomer)(void))
{
    CHECK_EQ(pipe(pairs->pipe), 0);
#pragma omp parallel num_threads(1)
#pragma omp task untied
    {
#pragma omp task untied
        {
            has_newcomer = 1;
            bind_to_thread();
            newcomer();
        }
#pragma omp taskyield
        spin_until(&has_newcomer, 1);
        elder();
    }
}

static void ask_and_end(void)
{
    bind_to_thread();
    ended = 1;
}

static void check_elder_has_ended(void)
{
    CHECK(ended);
}

static void newcomer_gives_member_back(void)
{
    elder_and_newcomer(ask_and_end, check_elder_has_ended);
}

static void poll_for_release(void)
{
    while (!pairs->is_released)
        usleep(100);
}

static void release_elder(void)
{
    release_newcomer(0);
}

static void not_to_poller(void)
{
    elder_and_newcomer(poll_for_release, release_elder);
}

// Not by read, which would free the thread.
static void block_until_release(void)
{
    CHECK_EQ(syscall(SYS_read, pairs->pipe[0], &(char){0}, 1), 1);
}

static void not_to_blocked_task(void)
{
    elder_and_newcomer(block_until_release, release_elder);
}

// The elder blocks on a spare, so the member has nothing to do but the newcomer.
static void not_to_task_blocked_on_spare(void)
{
    static atomic_int is_on_spare;
    CHECK_EQ(pipe(pairs->pipe), 0);
#pragma omp parallel num_threads(1)
#pragma omp task untied
    {
#pragma omp task untied
        {
            has_newcomer = 1;
            spin_until(&is_on_spare, 1);
            compute_a_while(&is_released);
            bind_to_thread();
            release_elder();
        }
#pragma omp taskyield
        spin_until(&has_newcomer, 1);
        is_on_spare = 1;
        block_until_release();
    }
}

static void sleep_and_ask(void)
{
    usleep(30000);
    bind_to_thread();
    ended++;
}

static void leave_sleeper_and_ask(void)
{
#pragma omp task untied priority(URGENT)
    sleep_and_ask();
#pragma omp task untied depend(out : ended)
    ended++;
#pragma omp taskwait depend(in : ended)
    bind_to_thread();
}

// The urgent sleeper starts while its parent waits for a dependence. After that nobody waits for it, so it cannot go on
// above the lock's holder, and its parent must not wait for it to.
static void not_to_task_that_cannot_resume(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
#pragma omp critical
    {
#pragma omp task untied
        leave_sleeper_and_ask();
#pragma omp taskwait
    }
    CHECK_EQ(ended, 2);
}

static void poll_and_end(void)
{
    while (!is_released)
        usleep(20000);
    ended++;
}

static void bound_doubles_for_queued(void)
{
    int tasks = 3 * 64 * omp_get_max_threads();
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < tasks; i++) {
#pragma omp task untied
            poll_and_end();
        }
#pragma omp task untied
        is_released = 1;
    }
    CHECK_EQ(ended, tasks);
}

static void bound_doubles_for_dependent(void)
{
    enum { TASKS = 40000 };
#pragma omp parallel
#pragma omp single
    {
#pragma omp task untied depend(out : ended)
        poll_and_end();
        for (int i = 0; i < TASKS; i++) {
#pragma omp task depend(in : ended)
            ended++;
        }
        is_released = 1;
    }
    CHECK_EQ(ended, 1 + TASKS);
}

// The scenarios below wait for a line of libulmt's, and pass it on to standard output.
static int messages[2];

static void catch_messages(void)
{
    CHECK(pipe2(messages, O_NONBLOCK) == 0 && dup2(messages[1], STDERR_FILENO) >= 0);
}

static bool pass_message_on(void)
{
    char line[1024];
    long length = raw_call(SYS_read, messages[0], (long)line, sizeof line, 0);
    return length > 0 && write(STDOUT_FILENO, line, length) == length;
}

static void doze_until_message(void)
{
    while (!pass_message_on())
        usleep(1000);
}

static void start_usurper(void)
{
#pragma omp task priority(URGENT)
    {
        bind_to_thread();
        has_newcomer = 1;
        doze_until_message();
    }
}

static void start_hostage(void)
{
#pragma omp task
    {
        start_usurper();
        spin_until(&has_newcomer, 1);
        bind_to_thread();
    }
}

static void hang_is_reported(void)
{
    catch_messages();
#pragma omp parallel num_threads(1)
    start_hostage();
}

static void start_poller(void (*poll)(void))
{
#pragma omp task
    {
#pragma omp task
        ended++;
        poll();
    }
}

static void poll_beside_ready_task(void (*poll)(void))
{
    catch_messages();
#pragma omp parallel num_threads(1)
    start_poller(poll);
    CHECK_EQ(ended, 1);
}

static void sleeper_gets_advice(void)
{
    poll_beside_ready_task(doze_until_message);
}

static void yield_until_message(void)
{
    while (!pass_message_on()) {
#pragma omp taskyield
    }
}

static void yielder_gets_advice(void)
{
    poll_beside_ready_task(yield_until_message);
}

static void doze_past_advice(void)
{
    for (double end = omp_get_wtime() + 1.2; omp_get_wtime() < end;)
        usleep(1000);
}

static void quiet_gets_no_advice(void)
{
    poll_beside_ready_task(doze_past_advice);
    CHECK(ulmt_is_active && !pass_message_on());
}

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    bool has_job, is_closed;
    atomic_int servers, done;
    atomic_long first_thread, second_thread;
} shop = {.mutex = PTHREAD_MUTEX_INITIALIZER, .condition = PTHREAD_COND_INITIALIZER};

static void serve_jobs(atomic_long *thread)
{
    CHECK(!pthread_mutex_lock(&shop.mutex));
    *thread = secret_thread_id();
    shop.servers++;
    while (!shop.is_closed) {
        CHECK(!pthread_cond_wait(&shop.condition, &shop.mutex));
        if (shop.has_job)
            shop.done = 1;
    }
    CHECK(!pthread_mutex_unlock(&shop.mutex));
}

static void post_job(void)
{
    static atomic_int has_started;
#pragma omp task
    {
        has_started = 1;
        spin_until(&has_newcomer, 1);
        serve_jobs(&shop.first_thread);
    }
    doze_until(&has_started, 1);
#pragma omp task priority(URGENT)
    {
        has_newcomer = 1;
        spin_until(&is_released, 1);
        bind_to_thread();
        serve_jobs(&shop.second_thread);
    }
    for (int server = 1; server <= 2; server++) {
        doze_until(&shop.servers, server);
        while (!thread_sleeps(server == 1 ? shop.first_thread : shop.second_thread))
            usleep(100);
        is_released = 1;
    }
    CHECK(!pthread_mutex_lock(&shop.mutex));
    shop.has_job = true;
    CHECK(!pthread_cond_signal(&shop.condition) && !pthread_mutex_unlock(&shop.mutex));
    doze_until(&shop.done, 1);
    CHECK(!pthread_mutex_lock(&shop.mutex));
    shop.is_closed = true;
    CHECK(!pthread_cond_broadcast(&shop.condition) && !pthread_mutex_unlock(&shop.mutex));
}

// The first to wait is on a spare, and cannot have the mutex back while the second has the number.
static void signal_reaches_holder_of_number(void)
{
    direct(1, post_job);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(spare_and_back),
        SCENARIO(sleeping_member_takes_over),
        SCENARIO(spare_borrows_number),
        SCENARIO(locks_move_with_task),
        SCENARIO(niceness_is_not_inherited),
        SCENARIO(newcomer_gives_member_back),
        SCENARIO(not_to_poller),
        SCENARIO(not_to_blocked_task),
        SCENARIO(not_to_task_that_cannot_resume),
        SCENARIO(not_to_task_blocked_on_spare),
        SCENARIO(bound_doubles_for_queued),
        SCENARIO(bound_doubles_for_dependent),
        SCENARIO(signal_reaches_holder_of_number),
        SCENARIO(hang_is_reported),
        SCENARIO(sleeper_gets_advice),
        SCENARIO(yielder_gets_advice),
        SCENARIO(quiet_gets_no_advice),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
