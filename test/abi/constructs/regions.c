/* Regions in all their forms, and what a task can learn of those around it. */
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>

void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static void count_in_tasks(void *counter)
{
    for (int i = 0; i < 10; i++) {
#pragma omp task
        ++*(atomic_int *)counter;
    }
}

static void nest_old_form(void *counter)
{
    GOMP_parallel_start(count_in_tasks, counter, 1);
    CHECK_EQ(omp_get_level(), 2);
    count_in_tasks(counter);
    GOMP_parallel_end();
    count_in_tasks(counter);
}

static void use_old_form(void)
{
    atomic_int counter = 0;
    GOMP_parallel_start(nest_old_form, &counter, 0);
    nest_old_form(&counter);
    GOMP_parallel_end();
    CHECK_EQ(counter, 20 * omp_get_max_threads());
    CHECK_EQ(omp_get_level(), 0);
}

/* All but one thread have left the body before the first task exists, and every thread is needed to end the tasks. */
static void call_threads_back(int creator)
{
    atomic_int gone = 0, running = 0;
#pragma omp parallel
    {
        int size = omp_get_num_threads();
        if (omp_get_thread_num() != creator % size) {
            gone++;
        } else {
            while (gone < size - 1)
                dawdle();
            dawdle();
            for (int i = 0; i < size; i++) {
#pragma omp task
                for (running++; running < size;)
                    dawdle();
            }
        }
    }
    CHECK_EQ(running, omp_get_max_threads());
}

static void check_ancestry(int outer, int inner)
{
    const int numbers[] = {-1, 0, outer, 0, inner, -1}, sizes[] = {-1, 1, 3, 1, 2, -1};
    CHECK_EQ(omp_get_level(), 3);
    CHECK_EQ(omp_get_active_level(), 2);
    CHECK(omp_in_parallel());
    for (int level = -1; level <= 4; level++) {
        CHECK_EQ(omp_get_ancestor_thread_num(level), numbers[level + 1]);
        CHECK_EQ(omp_get_team_size(level), sizes[level + 1]);
    }
}

static void know_ancestors(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
#pragma omp task
    {
        int outer = omp_get_thread_num();
#pragma omp parallel if (0)
#pragma omp parallel num_threads(2)
#pragma omp task
        check_ancestry(outer, omp_get_thread_num());
    }
    omp_set_max_active_levels(1);
#pragma omp parallel num_threads(1)
    CHECK(!omp_in_parallel() && omp_get_level() == 1);
}

static void run_a_league(void)
{
    int counts[4] = {0};
#pragma omp teams num_teams(4) thread_limit(2)
#pragma omp parallel num_threads(5)
#pragma omp task
    {
        CHECK_EQ(omp_get_num_teams(), 4);
        CHECK_EQ(omp_get_num_threads(), 2);
#pragma omp atomic
        counts[omp_get_team_num()]++;
    }
    for (int team = 0; team < 4; team++)
        CHECK_EQ(counts[team], 2);
}

static void *run_own_teams(void *unused)
{
    for (int size = 1; size <= 4; size++) {
        atomic_int counter = 0;
#pragma omp parallel num_threads(size)
        count_in_tasks(&counter);
        CHECK_EQ(counter, 10 * size);
    }
    return unused;
}

static void give_each_thread_a_team(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, run_own_teams, NULL), 0);
    for (int i = 0; i < 4; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

static int kept;
#pragma omp threadprivate(kept)

static void keep_threadprivate(void)
{
#pragma omp parallel
    kept = omp_get_thread_num() + 1;
#pragma omp parallel
#pragma omp task
    CHECK_EQ(kept, omp_get_thread_num() + 1);
}

int main(void)
{
    give_each_thread_a_team(); /* first, so that the threads race to make the first call */
    give_each_thread_a_team();
    use_old_form();
    for (int creator = 0; creator < 4; creator++)
        call_threads_back(creator);
    keep_threadprivate();
    know_ancestors();
    run_a_league();
    return 0;
}
