/* fork, exec, system, exit and pausing, each chosen by the argument. Priorities are used so that preemption is armed.
 */
#include "work.h"

#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void in_a_task(void (*action)(void))
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 20; i++) {
#pragma omp task priority(i % 3)
        if (i == 10)
            action();
    }
}

static void expect_status(pid_t child, int expected)
{
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status));
    CHECK_EQ(WEXITSTATUS(status), expected);
}

static void nothing(void)
{
}

static void work_in_child(void *(*work)(void *))
{
    pid_t child = fork();
    if (child == 0) {
        work(NULL);
        _exit(5);
    }
    expect_status(child, 5);
}

static void *work_in_teams(void *unused)
{
    do_work();
    in_a_task(nothing);
    return unused;
}

static void *work_alone(void *unused)
{
    omp_set_num_threads(1);
    in_a_task(nothing);
    return unused;
}

static void *work_in_new_thread(void *unused)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, work_in_teams, NULL), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    return unused;
}

/* libgomp's threads do not survive a fork, so these are the cases that work on libgomp. */
static void fork_between_regions(void)
{
#pragma omp task
    CHECK(omp_get_max_threads() > 0);
    work_in_child(work_in_teams);
    work_in_teams(NULL);
    work_in_child(work_alone);
    work_in_child(work_in_new_thread);
    CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
    work_in_child(work_in_teams);
    work_in_teams(NULL);
}

static atomic_int regions_run;
static atomic_bool has_forked_enough;

static void *run_regions(void *unused)
{
    while (!has_forked_enough) {
#pragma omp parallel num_threads(1)
        regions_run++;
    }
    return unused;
}

/* The child must not inherit a lock that the other thread took on its way into a region. */
static void fork_beside_regions(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, run_regions, NULL), 0);
    while (regions_run == 0)
        sched_yield();
    for (int i = 0; i < 200; i++)
        work_in_child(work_alone);
    has_forked_enough = 1;
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

static void start_programs(void)
{
    int status = system("exit 3");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", "exit 4", (char *)NULL);
        _exit(1);
    }
    expect_status(child, 4);
}

static void replace_program(void)
{
    execl("/proc/self/exe", "lifecycle", "work", (char *)NULL);
    abort();
}

static void say_goodbye(void)
{
    puts("goodbye");
}

static void leave(void)
{
    atexit(say_goodbye);
    exit(7);
}

static int count_threads(void)
{
    int entries = 0;
    DIR *directory = opendir("/proc/self/task");
    CHECK(directory);
    while (readdir(directory))
        entries++;
    closedir(directory);
    return entries - 2;
}

static void refuse_to_pause(void)
{
    CHECK(omp_pause_resource_all(omp_pause_soft) != 0);
}

static void pause_repeatedly(void)
{
    for (int round = 0; round < 10; round++) {
        in_a_task(refuse_to_pause);
        CHECK_EQ(omp_pause_resource(round % 2 ? omp_pause_hard : omp_pause_soft, omp_get_initial_device()), 0);
        while (count_threads() > 1)
            sched_yield();
        do_work();
    }
}

int main(int count, char **arguments)
{
    CHECK_EQ(count, 2);
    const char *name = arguments[1];
    if (strcmp(name, "fork") == 0)
        fork_between_regions();
    else if (strcmp(name, "busy_fork") == 0)
        fork_beside_regions();
    else if (strcmp(name, "system") == 0)
        in_a_task(start_programs);
    else if (strcmp(name, "exec") == 0)
        in_a_task(replace_program);
    else if (strcmp(name, "exit") == 0)
        in_a_task(leave);
    else if (strcmp(name, "pause") == 0)
        pause_repeatedly();
    else
        work_in_teams(NULL);
    printf("finished %s\n", name);
    return 0;
}
