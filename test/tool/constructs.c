// Programs whose events are known in advance. Only `race` has a race.
#include "scenario.h"

#include <pthread.h>

enum { TEAM = 4, ITERATIONS = 40 };

static void regions(void)
{
    int sums[TEAM] = {0};
    omp_set_max_active_levels(2);
    for (int size = 1; size <= TEAM; size++) {
#pragma omp parallel num_threads(size)
        sums[omp_get_thread_num()]++;
    }
#pragma omp parallel num_threads(2)
    {
        int outer = omp_get_thread_num();
#pragma omp parallel num_threads(2)
        sums[2 * outer + omp_get_thread_num()]++;
    }
#pragma omp target map(sums)
#pragma omp parallel num_threads(2)
    sums[omp_get_thread_num()]++;
    CHECK_EQ(sums[0] + sums[1] + sums[2] + sums[3], 16);
}

static int fibonacci(int n)
{
    int first = 0, second = 0;
    if (n < 2)
        return n;
#pragma omp task shared(first)
    first = fibonacci(n - 1);
#pragma omp task shared(second) if (n > 3)
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

static void tasks(void)
{
    int squares[ITERATIONS], last = 0;
#pragma omp parallel num_threads(TEAM)
#pragma omp single
    {
        CHECK_EQ(fibonacci(10), 55);
#pragma omp taskloop num_tasks(5) untied
        for (int i = 0; i < ITERATIONS; i++)
            squares[i] = i * i;
#pragma omp task final(1) shared(last, squares)
        last = squares[3];
    }
    CHECK_EQ(last, 9);
}

static void dependences(void)
{
    int value = 0, copies[2];
    atomic_int has_created_all = 0;
#pragma omp parallel num_threads(TEAM)
#pragma omp single
    {
#pragma omp task depend(out : value)
        {
            while (!atomic_load_explicit(&has_created_all, memory_order_relaxed))
                usleep(100);
            value = 1;
        }
        for (int i = 0; i < 2; i++) {
#pragma omp task depend(in : value) depend(out : copies[i])
            copies[i] = value;
        }
#pragma omp task depend(inout : value)
        value = 2;
        atomic_store_explicit(&has_created_all, 1, memory_order_relaxed);
#pragma omp taskwait depend(in : value)
        CHECK_EQ(value + copies[0] + copies[1], 4);
    }
}

// Each task writes to its record after it has created its children, and whichever thread ends the last of those reuses
// it.
static void grow(int depth)
{
    int cells[depth + 1];
    cells[0] = depth;
    for (int child = 0; child < 2 && depth > 0; child++) {
#pragma omp task firstprivate(cells)
        {
            grow(cells[0] - 1);
            usleep(100);
            *(volatile int *)cells = 0;
        }
    }
}

static void copies(void)
{
#pragma omp parallel num_threads(TEAM)
#pragma omp single
    grow(9);
}

static void after_single(void)
{
    int sum = 0;
#pragma omp parallel num_threads(TEAM)
    {
#pragma omp single nowait
        usleep(1);
#pragma omp taskgroup
        {
#pragma omp single nowait
            usleep(1);
#pragma omp for reduction(task, + : sum) schedule(dynamic)
            for (int i = 0; i < ITERATIONS; i++)
                sum++;
        }
    }
    CHECK_EQ(sum, ITERATIONS);
}

static void *run_tasks(void *unused)
{
    tasks();
    return unused;
}

static void other_thread(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, run_tasks, NULL) && !pthread_join(thread, NULL));
}

static void paused(void)
{
    tasks();
    CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
    tasks();
}

static void exit_inside(void)
{
#pragma omp parallel num_threads(TEAM)
    for (;;) {
        if (omp_get_thread_num() == 1) {
            linger();
            exit(0);
        }
#pragma omp critical
        usleep(1);
    }
}

static void *fulfil(void *event)
{
    omp_fulfill_event(*(omp_event_handle_t *)event);
    return NULL;
}

static void detached(void)
{
    int value = 0;
#pragma omp parallel num_threads(1)
    {
        omp_event_handle_t early, late;
        pthread_t thread;
#pragma omp task detach(early)
        omp_fulfill_event(early);
#pragma omp task detach(late) shared(value)
        value = 1;
#pragma omp task shared(thread, late)
        CHECK(!pthread_create(&thread, NULL, fulfil, &late));
#pragma omp barrier
        CHECK(!pthread_join(thread, NULL));
    }
    CHECK_EQ(value, 1);
}

static void worksharing(void)
{
    int cells[ITERATIONS] = {0}, order = 0, left = 0, right = 0;
#pragma omp parallel num_threads(TEAM)
    {
        int copied = 0;
#pragma omp for schedule(dynamic)
        for (int i = 0; i < ITERATIONS; i++)
            cells[i] = i;
#pragma omp for ordered schedule(dynamic) nowait
        for (int i = 0; i < ITERATIONS; i++) {
#pragma omp ordered
            order += cells[ITERATIONS - 1 - i];
        }
#pragma omp sections
        {
#pragma omp section
            left = 1;
#pragma omp section
            right = 1;
        }
#pragma omp single copyprivate(copied)
        copied = left + right;
        CHECK_EQ(copied, 2);
#pragma omp taskgroup
        {
#pragma omp single nowait
            cells[0] = 1;
        }
    }
#pragma omp parallel for schedule(guided) num_threads(TEAM)
    for (int i = 0; i < ITERATIONS; i++)
        cells[i]++;
    CHECK_EQ(order + cells[0], ITERATIONS * (ITERATIONS - 1) / 2 + 2);
}

static void doacross(void)
{
    int cells[5][3] = {{0}};
#pragma omp parallel for ordered(2) num_threads(TEAM)
    for (int row = 1; row < 5; row++) {
        for (int column = 0; column < 3; column++) {
#pragma omp ordered depend(sink : row - 1, column)
            cells[row][column] = cells[row - 1][column] + 1;
#pragma omp ordered depend(source)
        }
    }
    CHECK_EQ(cells[4][2], 4);
}

static void locks(void)
{
    omp_lock_t lock;
    omp_nest_lock_t nest;
    int sums[4] = {0};
    long double wide = 0;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel num_threads(TEAM)
    {
#pragma omp critical
        sums[0]++;
#pragma omp critical(named)
        sums[1]++;
        omp_set_lock(&lock);
        sums[2]++;
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        CHECK_EQ(omp_test_nest_lock(&nest), 2);
        omp_unset_nest_lock(&nest);
        sums[3]++;
        omp_unset_nest_lock(&nest);
#pragma omp atomic
        wide += 1;
    }
    CHECK(omp_test_lock(&lock) && !omp_test_lock(&lock));
    omp_unset_lock(&lock);
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nest);
    CHECK_EQ(sums[0] + sums[1] + sums[2] + sums[3] + wide, 5 * TEAM);
}

static void cancelled(void)
{
    int ran = 0;
#pragma omp parallel num_threads(1)
#pragma omp taskgroup
    {
#pragma omp task shared(ran)
        ran++;
#pragma omp task if (0)
        {
#pragma omp cancel taskgroup
        }
    }
    CHECK_EQ(ran, 0);
}

// It ends only if the tool's callbacks have left the first task free to be preempted.
static void preempted(void)
{
    static atomic_int has_started, is_released;
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task
        {
            has_started = 1;
            spin_until(&is_released, 1);
        }
        doze_until(&has_started, 1);
#pragma omp task priority(1)
        is_released = 1;
        doze_until(&is_released, 1);
    }
}

// The two tasks run on two threads, and nothing orders them.
static void race(void)
{
    static int shared;
    static atomic_int started;
#pragma omp parallel num_threads(TEAM)
#pragma omp single
    for (int i = 0; i < 2; i++) {
#pragma omp task
        {
            int place = atomic_fetch_add_explicit(&started, 1, memory_order_relaxed);
            while (atomic_load_explicit(&started, memory_order_relaxed) != (place ? 3 : 2))
                usleep(100);
            shared += i;
            atomic_fetch_add_explicit(&started, 1, memory_order_relaxed);
        }
    }
    CHECK_EQ(shared, 1);
}

int main(int count, char **arguments)
{
    static const struct scenario scenarios[] = {SCENARIO(regions),      SCENARIO(tasks),       SCENARIO(dependences),
                                                SCENARIO(detached),     SCENARIO(worksharing), SCENARIO(doacross),
                                                SCENARIO(locks),        SCENARIO(cancelled),   SCENARIO(preempted),
                                                SCENARIO(race),         SCENARIO(copies),      SCENARIO(after_single),
                                                SCENARIO(other_thread), SCENARIO(exit_inside), SCENARIO(paused)};
    return run_scenario(count > 1 ? arguments[1] : NULL, scenarios, COUNT_OF(scenarios));
}
