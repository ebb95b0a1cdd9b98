// Which ready task goes first, and on which thread.
#include "scenario.h"

#include <limits.h>

static atomic_int started, finished, released;

enum { TASKS_EACH = 200 };

static int pick_priority(unsigned *seed)
{
    int most = omp_get_max_task_priority();
    unsigned bits = (unsigned)rand_r(seed) >> rand_r(seed) % 31;
    return rand_r(seed) % 16 == 0 ? most : (int)(bits % (unsigned)most);
}

// Every thread queues tasks, and one thread runs them all.
static void team_wide(void)
{
    static int last_priority = INT_MAX;
#pragma omp parallel
    {
        int threads = omp_get_num_threads();
        unsigned seed = (unsigned)omp_get_thread_num();
        for (int i = 0; i < TASKS_EACH; i++) {
            int priority = pick_priority(&seed);
#pragma omp task priority(priority)
            {
                CHECK_EQ(released, threads);
                CHECK(priority <= last_priority);
                last_priority = priority;
                finished++;
            }
        }
        released++;
        if (omp_get_thread_num() == threads - 1)
            doze_until(&released, threads);
        else
            doze_until(&finished, threads * TASKS_EACH);
    }
}

static void be_preempted_by_child(void)
{
    atomic_int ran = 0;
#pragma omp task priority(9) shared(ran)
    ran = 1;
    spin_until(&ran, 1);
}

static void queue_cold_tasks(int count, int priority)
{
    for (int i = 0; i < count; i++) {
#pragma omp task priority(priority) GIVES_WAY
        started++;
    }
}

static void hot_before_cold(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task priority(1)
    {
        queue_cold_tasks(10, 1);
        be_preempted_by_child();
        CHECK_EQ(started, 0);
    }
    CHECK_EQ(started, 10);
}

// A round says nothing if it lasted long enough for a spare to take a task out of turn.
static void check_quick_rounds(bool (*is_right)(void))
{
    for (int round = 0; round < 100; round++) {
        started = finished = released = 0;
        double start = omp_get_wtime();
        bool right = is_right();
        CHECK(right || omp_get_wtime() - start > 0.001);
    }
}

static bool preempted_resumes_before_yielder(void)
{
    static bool right;
#pragma omp parallel num_threads(1)
#pragma omp task priority(1) GIVES_WAY
    {
#pragma omp task priority(1) GIVES_WAY
        {
            be_preempted_by_child();
            right = !finished;
        }
#pragma omp taskyield
        finished = 1;
    }
    return right;
}

static void last_preempted_first(void)
{
    check_quick_rounds(preempted_resumes_before_yielder);
}

static void yield_behind_own_priority(void)
{
    for (int priority = 0; priority <= 5; priority += 5) {
        started = 0;
#pragma omp parallel num_threads(1)
#pragma omp task priority(priority) GIVES_WAY
        {
            queue_cold_tasks(10, priority);
#pragma omp taskyield
            CHECK_EQ(started, 10);
        }
    }
}

static bool yielders_keep_order(void)
{
    enum { YIELDERS = 4, TURNS = 50 };
#pragma omp parallel num_threads(1)
    for (int i = 0; i < YIELDERS; i++) {
#pragma omp task GIVES_WAY
        for (int turn = 0; turn < TURNS; turn++) {
            finished += started++ / YIELDERS == turn;
#pragma omp taskyield
        }
    }
    return finished == YIELDERS * TURNS;
}

static void yielders_take_turns(void)
{
    check_quick_rounds(yielders_keep_order);
}

static void yielder_lets_lower_run(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task priority(5) GIVES_WAY
    {
        queue_cold_tasks(3, 1);
        queue_cold_tasks(3, 0);
        while (started < 6) {
#pragma omp taskyield
        }
    }
}

static void stay_through_waits(int depth)
{
    int number = bind_to_thread();
    long thread = secret_thread_id();
    for (int i = 0; i < 3 && depth > 0; i++) {
#pragma omp task priority(i)
        stay_through_waits(depth - 1);
#pragma omp taskyield
        CHECK_EQ(secret_thread_id(), thread);
    }
#pragma omp taskwait
    CHECK_EQ(secret_thread_id(), thread);
    CHECK_EQ(bind_to_thread(), number);
    finished++;
}

static void bound_tasks_stay(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 10; i++) {
#pragma omp task untied
        stay_through_waits(5);
    }
    CHECK_EQ(finished, 10 * 364);
}

// The task's first thread is taken by one that spins until the task has moved. Only then is the second thread let in.
static void untied_tasks_migrate(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) {
        doze_until(&started, 1);
    } else {
#pragma omp task untied
        {
            long thread = secret_thread_id();
#pragma omp task
            {
                started = 1;
                spin_until(&finished, 1);
            }
            while (secret_thread_id() == thread) {
#pragma omp taskyield
            }
            CHECK_EQ(bind_to_thread(), 0);
            finished = 1;
        }
    }
}

static void interrupt_two_levels(void)
{
    static atomic_long threads[3];
    for (int priority = 2; priority >= 1; priority--) {
#pragma omp task priority(priority)
        {
            threads[priority] = secret_thread_id();
            started++;
            spin_until(&released, 1);
        }
        doze_until(&started, 3 - priority);
    }
#pragma omp task priority(3)
    {
        threads[0] = secret_thread_id();
        released = 1;
    }
    doze_until(&released, 1);
    CHECK_EQ(threads[0], threads[1]);
}

static void least_urgent_is_preempted(void)
{
    direct(2, interrupt_two_levels);
}

static int compare_once_released(const void *a, const void *b)
{
    started++;
    spin_until(&released, 1);
    return a < b;
}

// The least urgent task, which is asked first, is in a callback from libc.
static void interrupt_beside_callback(void)
{
#pragma omp task
    qsort((int[2]){0}, 2, sizeof(int), compare_once_released);
    doze_until(&started, 1);
#pragma omp task priority(1)
    {
        started++;
        spin_until(&released, 1);
    }
    doze_until(&started, 2);
#pragma omp task priority(2)
    released = 1;
    doze_until(&released, 1);
}

static void refused_request_is_passed_on(void)
{
    direct(2, interrupt_beside_callback);
}

static void offer_equal_and_lower(void)
{
#pragma omp task priority(2)
    {
        finished = 1;
        spin_until(&released, 1);
    }
    doze_until(&finished, 1);
    queue_cold_tasks(2, 2);
    queue_cold_tasks(2, 1);
    linger();
    CHECK_EQ(started, 0);
    released = 1;
}

static void equals_do_not_preempt(void)
{
    direct(1, offer_equal_and_lower);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(team_wide),
        SCENARIO(hot_before_cold),
        SCENARIO(last_preempted_first),
        SCENARIO(yield_behind_own_priority),
        SCENARIO(yielders_take_turns),
        SCENARIO(yielder_lets_lower_run),
        SCENARIO(bound_tasks_stay),
        SCENARIO(untied_tasks_migrate),
        SCENARIO(least_urgent_is_preempted),
        SCENARIO(refused_request_is_passed_on),
        SCENARIO(equals_do_not_preempt),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
