// The first waiters for an OpenMP lock lose their threads while they wait, to work that needs a later waiter to get the
// lock. So an unlock must not count on them.
#include "sched/scenario.h"

#include <pthread.h>

enum { MOST_WAITERS = 256 };

static omp_lock_t lock;
static atomic_long waiter_threads[MOST_WAITERS];
static atomic_int arrived, served, preempted, finished, step;
static void (*urgent_work)(void);

static void pass_through_lock(void)
{
    int number = arrived++;
    CHECK(number < MOST_WAITERS);
    waiter_threads[number] = secret_thread_id();
    omp_set_lock(&lock);
    served++;
    omp_unset_lock(&lock);
}

// A waiter has joined the lock's queue by the time that its thread sleeps.
static void await_waiters(int count)
{
    for (int number = 0; number < count; number++)
        while (!waiter_threads[number] || !thread_sleeps(waiter_threads[number]))
            usleep(100);
}

static void wait_in_region(void)
{
#pragma omp parallel num_threads(1)
    pass_through_lock();
}

// The inner task keeps the opener on this thread for good.
static void wait_in_region_with_task(void)
{
#pragma omp parallel num_threads(1)
    {
        atomic_int has_run = 0;
#pragma omp task shared(has_run)
        has_run = 1;
#pragma omp taskwait
        CHECK(has_run);
        pass_through_lock();
    }
}

// The opener that can be preempted lies below one that cannot.
static void wait_two_regions_deep(void)
{
#pragma omp parallel num_threads(1)
    wait_in_region_with_task();
}

static void start_waiters(int count, void (*wait)(void))
{
    for (int task = 0; task < count; task++) {
#pragma omp task
        {
            wait();
            finished++;
        }
        await_waiters(task + 1);
    }
}

// They are bound, so the tasks that they preempt cannot go on before they end.
static void preempt_waiters(int count)
{
    for (int task = 0; task < count; task++) {
#pragma omp task priority(1)
        {
            bind_to_thread();
            preempted++;
            urgent_work();
            finished++;
        }
        doze_until(&preempted, task + 1);
    }
}

static void queue_behind_preempted(void)
{
    int workers = omp_get_num_threads() - 1;
    omp_set_lock(&lock);
    start_waiters(workers, wait_in_region_with_task);
    preempt_waiters(workers);
    await_waiters(2 * workers);
    omp_unset_lock(&lock);
    doze_until(&finished, 2 * workers);
    CHECK_EQ(served, 2 * workers);
}

static void preemptor_waits(void)
{
    urgent_work = pass_through_lock;
    direct(omp_get_max_threads(), queue_behind_preempted);
}

static void preemptor_waits_in_region(void)
{
    urgent_work = wait_in_region;
    direct(omp_get_max_threads(), queue_behind_preempted);
}

static void await_bystander(void)
{
    doze_until(&served, 1);
}

// The last waiter is of the same kind as the others, but too urgent to be preempted.
static void queue_bystander(void)
{
    int victims = omp_get_num_threads() - 2;
    omp_set_lock(&lock);
#pragma omp task priority(1)
    {
        step = 1;
        doze_until(&step, 2);
        wait_in_region_with_task();
        finished++;
    }
    doze_until(&step, 1);
    start_waiters(victims, wait_two_regions_deep);
    step = 2;
    await_waiters(victims + 1);
    preempt_waiters(victims);
    omp_unset_lock(&lock);
    doze_until(&finished, 2 * victims + 1);
    CHECK_EQ(served, victims + 1);
}

static void preemptor_awaits_waiter(void)
{
    urgent_work = await_bystander;
    direct(omp_get_max_threads() + 1, queue_bystander);
}

static void *hold_lock(void *unused)
{
    omp_set_lock(&lock);
    step = 1;
    doze_until(&step, 2);
    omp_unset_lock(&lock);
    return unused;
}

static void *wait_and_write(void *channel)
{
    pass_through_lock();
    CHECK_EQ(write(*(int *)channel, "x", 1), 1);
    return NULL;
}

// The second member takes the thread of the outer team's waiter, and cannot be interrupted in getc.
static void read_in_gang(void)
{
    int channel[2];
    CHECK(!pipe(channel));
    FILE *reader = fdopen(channel[0], "r");
    pthread_t writer;
    await_waiters(1);
    CHECK(reader && !pthread_create(&writer, NULL, wait_and_write, &channel[1]));
    await_waiters(2);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        step = 2;
        CHECK_EQ(getc(reader), 'x');
    }
    CHECK(!pthread_join(writer, NULL) && !fclose(reader) && !close(channel[1]));
}

// For ULMT_GANG=1. The outer team leaves no processor for a helper.
static void gang_awaits_waiter(void)
{
    pthread_t holder;
    CHECK(!pthread_create(&holder, NULL, hold_lock, NULL));
    doze_until(&step, 1);
#pragma omp parallel num_threads(omp_get_num_procs() + 1)
    if (omp_get_thread_num() == 0)
        read_in_gang();
    else if (omp_get_thread_num() == 1)
        pass_through_lock();
    CHECK(!pthread_join(holder, NULL));
    CHECK_EQ(served, 2);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(preemptor_waits),
        SCENARIO(preemptor_waits_in_region),
        SCENARIO(preemptor_awaits_waiter),
        SCENARIO(gang_awaits_waiter),
    };
    omp_init_lock(&lock);
    omp_set_max_active_levels(3);
    return run_scenario(argc > 1 ? argv[1] : NULL, scenarios, COUNT_OF(scenarios));
}
