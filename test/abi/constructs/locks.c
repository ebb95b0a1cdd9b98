/* Critical sections, locks and wide atomics exclude tasks of every priority, and threads outside any team. */
#include "support.h"

#include <pthread.h>

enum { TASKS = 200 };

static struct {
    omp_lock_t lock;
    int guard; /* a lock must stay within its own bytes */
    omp_nest_lock_t nest_lock;
    int nest_guard;
} locks = {.guard = -1, .nest_guard = -1};

static int by_critical, by_name, by_lock, by_nest_lock;
static long double by_atomic;

static void increment_slowly(int *counter)
{
    int before = *counter;
    for (volatile int spin = 0; spin < 300; spin++)
        continue;
    *counter = before + 1;
}

static void increment_all(int variant)
{
#pragma omp critical
    {
        increment_slowly(&by_critical);
#pragma omp critical(inner)
        increment_slowly(&by_name);
    }
#pragma omp critical(inner)
    increment_slowly(&by_name);

    if (variant % 2 || !omp_test_lock(&locks.lock))
        omp_set_lock(&locks.lock);
    increment_slowly(&by_lock);
    omp_unset_lock(&locks.lock);

    omp_set_nest_lock(&locks.nest_lock);
    CHECK_EQ(omp_test_nest_lock(&locks.nest_lock), 2);
    omp_unset_nest_lock(&locks.nest_lock);
    increment_slowly(&by_nest_lock);
    omp_unset_nest_lock(&locks.nest_lock);

#pragma omp atomic
    by_atomic += 1;
}

static void *increment_without_team(void *unused)
{
    for (int i = 0; i < TASKS; i++)
        increment_all(i);
    return unused;
}

static void exclude(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, increment_without_team, NULL), 0);
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < TASKS; i++) {
#pragma omp task priority(i % 4)
        increment_all(i);
#pragma omp task untied
        increment_all(i);
        increment_all(i);
    }
    CHECK_EQ(pthread_join(thread, NULL), 0);
    CHECK_EQ(by_critical, 4 * TASKS);
    CHECK_EQ(by_name, 8 * TASKS);
    CHECK_EQ(by_lock, 4 * TASKS);
    CHECK_EQ(by_nest_lock, 4 * TASKS);
    CHECK_EQ(by_atomic, 4 * TASKS);
}

static void belong_to_a_task(void)
{
    omp_set_nest_lock(&locks.nest_lock);
#pragma omp task if (0)
    CHECK_EQ(omp_test_nest_lock(&locks.nest_lock), 0);
#pragma omp parallel num_threads(1)
    CHECK_EQ(omp_test_nest_lock(&locks.nest_lock), 0);
    CHECK_EQ(omp_test_nest_lock(&locks.nest_lock), 2);
    omp_unset_nest_lock(&locks.nest_lock);
    omp_unset_nest_lock(&locks.nest_lock);
}

int main(void)
{
    omp_init_lock(&locks.lock);
    omp_init_nest_lock(&locks.nest_lock);
    in_every_place(belong_to_a_task);
    exclude();
    omp_destroy_lock(&locks.lock);
    omp_destroy_nest_lock(&locks.nest_lock);
    CHECK(locks.guard == -1 && locks.nest_guard == -1);
    return 0;
}
