// What a thread does while its task waits: usage: waits WAIT PROMISE.
//
// In each kind of wait, the waiter needs `awaited_work`, which spins on another thread until the script lets it go.
#include "scenario.h"

static atomic_int awaited_runs, released, waiter_ends, bystanders, descendants;
static bool waiter_is_bound, awaited_is_bound, awaited_spawns;
static omp_lock_t lock;
static omp_nest_lock_t nest_lock;

static void awaited_work(void)
{
    if (awaited_is_bound)
        bind_to_thread();
    awaited_runs = 1;
    if (awaited_spawns) {
        spin_until(&released, 1);
#pragma omp task
        descendants++;
    }
    spin_until(&released, 2);
}

static void start_child(void)
{
#pragma omp task depend(out : awaited_runs)
    awaited_work();
    spin_until(&awaited_runs, 1);
}

static void wait_for_child(void)
{
    start_child();
#pragma omp taskwait
}

static void wait_for_grandchild(void)
{
#pragma omp taskgroup
    {
#pragma omp task
        {
#pragma omp task
            awaited_work();
        }
        spin_until(&awaited_runs, 1);
    }
}

static void wait_for_dependence(void)
{
    start_child();
#pragma omp taskwait depend(in : awaited_runs)
}

static void wait_for_undeferred(void)
{
    start_child();
#pragma omp task depend(in : awaited_runs) if (0)
    CHECK_EQ(released, 2);
}

static void under_lock(void (*work)(void))
{
    omp_set_lock(&lock);
    work();
    omp_unset_lock(&lock);
}

static void under_nest_lock(void (*work)(void))
{
    omp_set_nest_lock(&nest_lock);
    omp_set_nest_lock(&nest_lock);
    work();
    omp_unset_nest_lock(&nest_lock);
    omp_unset_nest_lock(&nest_lock);
}

static void under_critical(void (*work)(void))
{
#pragma omp critical
    work();
}

static void under_named_critical(void (*work)(void))
{
#pragma omp critical(named)
    work();
}

static const struct wait {
    const char *name;
    void (*wait)(void);
    void (*exclude)(void (*work)(void));
} waits[] = {
    {"taskwait", wait_for_child, NULL},
    {"taskgroup", wait_for_grandchild, NULL},
    {"depend", wait_for_dependence, NULL},
    {"undeferred", wait_for_undeferred, NULL},
    {"lock", NULL, under_lock},
    {"nest_lock", NULL, under_nest_lock},
    {"critical", NULL, under_critical},
    {"named_critical", NULL, under_named_critical},
};
static const struct wait *chosen;

static atomic_long holder_thread;

static void hold_and_wait_for_child(void)
{
    holder_thread = secret_thread_id();
    wait_for_child();
}

static void check_released(void)
{
    CHECK_EQ(released, 2);
}

// Returns once the waiter and what it needs have a worker each.
static void start_waiter(int priority, void (*holder_work)(void))
{
    static atomic_int waiter_runs;
#pragma omp task priority(priority)
    {
        if (waiter_is_bound)
            bind_to_thread();
        waiter_runs = 1;
        if (chosen->exclude) {
            spin_until(&awaited_runs, 1);
            chosen->exclude(check_released);
        } else {
            chosen->wait();
        }
        check_released();
        waiter_ends = 1;
    }
    doze_until(&waiter_runs, 1);
    // Only now, or the waiter might preempt what it needs while the last worker is still on its way.
    if (chosen->exclude) {
#pragma omp task
        chosen->exclude(holder_work);
    }
    doze_until(&awaited_runs, 1);
}

static void run_bystander(void)
{
#pragma omp task GIVES_WAY
    bystanders++;
    doze_until(&bystanders, 1);
}

static void stage_other_work(void)
{
    start_waiter(0, awaited_work);
    run_bystander();
    released = 2;
}

static void thread_runs_other_work(void)
{
    direct(2, stage_other_work);
}

// The awaited task has no priority of its own. Bulk work may take the waiter's thread, but not that task's.
static void stage_lending(void)
{
    static atomic_int bulk;
    start_waiter(9, hold_and_wait_for_child);
    run_bystander(); // so the waiter is suspended
    while (holder_thread && !thread_sleeps(holder_thread))
        usleep(1000);
    for (int i = 0; i < 4; i++) {
#pragma omp task priority(5) GIVES_WAY
        {
            bulk++;
            spin_until(&waiter_ends, 1);
        }
    }
    doze_until(&bulk, 1);
    linger();
    CHECK_EQ(bulk, 1);
    released = 2;
    doze_until(&waiter_ends, 1);
}

// A holder is never preempted, so here it waits in turn for a child, on a third worker.
static void priority_is_lent(void)
{
    direct(chosen->exclude ? 3 : 2, stage_lending);
}

// The urgent bystanders, which the waiter's thread may not run, must not keep it from the descendant, which it may.
static void stage_bound_waiter(void)
{
    start_waiter(0, awaited_work);
    for (int i = 0; i < 100; i++) {
#pragma omp task priority(i % 2 * 9)
        bystanders++;
    }
    linger();
    released = 1;
    if (awaited_spawns)
        doze_until(&descendants, 1);
    CHECK_EQ(bystanders, 0);
    released = 2;
}

static void bound_waiter_keeps_thread(void)
{
    waiter_is_bound = awaited_is_bound = true;
    awaited_spawns = !chosen->exclude;
    direct(2, stage_bound_waiter);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(thread_runs_other_work), SCENARIO(priority_is_lent),
                                                SCENARIO(bound_waiter_keeps_thread)};
    CHECK_EQ(argc, 3);
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        if (strcmp(argv[1], waits[i].name) == 0)
            chosen = &waits[i];
    CHECK(chosen);
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest_lock);
    int status = run_scenario(argv[2], scenarios, COUNT_OF(scenarios));
    CHECK(status != 0 || waiter_ends);
    return status;
}
