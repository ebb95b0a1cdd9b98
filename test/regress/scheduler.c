// Corners of the scheduler in which it once leaked, hung or ran a task twice. All of these finish on libgomp.
#include "sched/scenario.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

static atomic_int started, finished, released;

// Their records are too large for the pool, and their parent runs them itself.
static void large_tasks_are_freed(void)
{
    enum { TASKS = 2000 };
    struct {
        char bytes[64 * KIB];
    } data = {{1}};
    long before = process_status("VmRSS:");
#pragma omp parallel
#pragma omp single
#pragma omp task
    for (int i = 0; i < TASKS; i++) {
#pragma omp task firstprivate(data)
        finished += data.bytes[i];
#pragma omp taskwait
    }
    CHECK_EQ(finished, 1);
    CHECK((process_status("VmRSS:") - before) * KIB < TASKS * (long)sizeof data / 4);
}

static void fork_and_sleep(void)
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        int finished_before = finished;
        linger();
        _exit(finished != finished_before);
    }
    int status = -1;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

// At the fork one other task is suspended, and one is queued.
static void forked_child_runs_no_other_task(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        {
            usleep(5000);
            finished++;
        }
#pragma omp task
        fork_and_sleep();
#pragma omp task
        finished++;
    }
    CHECK_EQ(finished, 2);
}

static omp_event_handle_t late_event;

static void *fulfil_late(void *unused)
{
    doze_until(&started, 1);
    linger();
    omp_fulfill_event(late_event);
    return unused;
}

// The waiter sees no task when it stops. When one is ready, no stack can be had for it.
static void late_task_without_stack(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, fulfil_late, NULL), 0);
#pragma omp parallel
    bind_to_thread(); // each thread maps its arena before the address space is measured
#pragma omp parallel
#pragma omp single
    {
        // Stacks take a quarter of the address space at most.
        struct rlimit limit;
        CHECK_EQ(getrlimit(RLIMIT_AS, &limit), 0);
        limit.rlim_cur = (rlim_t)process_status("VmSize:") * KIB + 40L * MIB;
        CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
        omp_event_handle_t event;
#pragma omp task detach(event) depend(out : finished)
        {
            late_event = event;
            started = 1;
        }
#pragma omp task untied depend(in : finished)
        finished = 1;
#pragma omp taskwait
    }
    CHECK_EQ(finished, 1);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

// The first task is suspended on the thread throughout the inner regions, which have nothing suspended of their own.
static void rescue_outlasts_inner_region(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        {
            linger();
            released = 1;
        }
#pragma omp task
        {
#pragma omp parallel num_threads(1)
#pragma omp parallel num_threads(1)
            started++;
            spin_until(&released, 1);
        }
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(large_tasks_are_freed),
        SCENARIO(forked_child_runs_no_other_task),
        SCENARIO(late_task_without_stack),
        SCENARIO(rescue_outlasts_inner_region),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
