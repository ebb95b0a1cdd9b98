// Records of tasks last as long as they are needed, and no longer.
#include "scenario.h"

// Kept all at once, that many records would take several times the limit.
enum { MANY = 1000000, MOST_GROWTH_KIB = 48 * 1024 };

static atomic_int finished, released;

static void create_plain(int i)
{
    (void)i;
#pragma omp task
    finished++;
}

static void create_prioritised(int i)
{
#pragma omp task priority(i % 7)
    finished++;
}

static void create_dependent(int i)
{
    static char cells[MANY + 1];
#pragma omp task depend(in : cells[i]) depend(out : cells[i + 1])
    CHECK_EQ(finished++, i);
    (void)cells;
}

// No other thread takes a task until all have been created.
static void flood(void (*create)(int))
{
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        for (int i = 0; i < MANY; i++)
            create(i);
        released = 1;
    } else {
        doze_until(&released, 1);
    }
    CHECK_EQ(finished, MANY);
}

static void flood_of_plain_tasks(void)
{
    flood(create_plain);
}

static void flood_of_prioritised_tasks(void)
{
    flood(create_prioritised);
}

static void flood_of_dependent_tasks(void)
{
    flood(create_dependent);
}

static void flood_from_task(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
    for (int i = 0; i < MANY; i++)
        create_plain(i);
    CHECK_EQ(finished, MANY);
}

static void spread(int depth)
{
    finished++;
    for (int i = 0; i < 2 && depth > 0; i++) {
#pragma omp task priority(depth % 2) if (depth % 5 != i)
        spread(depth - 1);
    }
}

static void children_outlive_parents(void)
{
    enum { DEPTH = 15, TASKS = (2 << DEPTH) - 1 };
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskgroup
        spread(DEPTH);
        CHECK_EQ(finished, TASKS);
        spread(DEPTH);
    }
    CHECK_EQ(finished, 2 * TASKS);
}

static void respawn_until(atomic_int *counter, int least)
{
    if (*counter >= least)
        return;
    finished++;
#pragma omp task
    respawn_until(counter, least);
}

static void respawning_task(void)
{
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    respawn_until(&finished, MANY);
    CHECK_EQ(finished, MANY);
}

// The next one may start, and even end, before this one and its other child have.
static void serve_and_respawn(bool in_child)
{
    if (released++ >= MANY)
        return;
#pragma omp task
    serve_and_respawn(in_child);
#pragma omp task if (in_child)
    finished++;
#pragma omp taskyield
}

static void respawn_first(bool in_child)
{
#pragma omp parallel
#pragma omp single
    serve_and_respawn(in_child);
    CHECK_EQ(finished, MANY);
}

static void respawning_before_work(void)
{
    respawn_first(false);
}

static void respawning_before_child(void)
{
    respawn_first(true);
}

// Each could keep a stack while the others start.
static void flood_of_yielding_tasks(void)
{
#pragma omp parallel num_threads(1)
    for (int i = 0; i < MANY / 10; i++) {
#pragma omp task
        {
#pragma omp taskyield
#pragma omp taskyield
            finished++;
        }
    }
    CHECK_EQ(finished, MANY / 10);
}

// Always taking the newest task would never reach the older ones.
static void respawning_task_starves_none(void)
{
#pragma omp parallel num_threads(1)
    for (int i = 0; i < 3; i++) {
#pragma omp task
        released++;
        respawn_until(&released, 3);
    }
    CHECK_EQ(released, 3);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(flood_of_plain_tasks),         SCENARIO(flood_of_prioritised_tasks),
        SCENARIO(flood_of_dependent_tasks),     SCENARIO(flood_from_task),
        SCENARIO(children_outlive_parents),     SCENARIO(respawning_task),
        SCENARIO(respawning_task_starves_none), SCENARIO(respawning_before_work),
        SCENARIO(respawning_before_child),      SCENARIO(flood_of_yielding_tasks),
    };
    long before = process_status("VmHWM:");
    int status = run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
    long growth = process_status("VmHWM:") - before;
    printf("peak memory grew by %ld KiB\n", growth);
    fflush(stdout);
    CHECK(growth < MOST_GROWTH_KIB || freed_memory_is_kept());
    return status;
}
