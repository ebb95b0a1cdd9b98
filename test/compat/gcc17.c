/* Constructs for which GCC 17 calls new entry points. libgomp's own would answer for the threads that are kept, or for
 * the thread on which a micro-thread runs, so each construct is met in a smaller team and in a nested one. */
#include "check.h"

#include <omp.h>
#include <stdatomic.h>

enum { ITEMS = 1000, WIDEST = 6, INNER = 3, TEAMS = 4 };

struct tally {
    atomic_int leaders, singles, arrivals, visits[ITEMS];
};

static void share_work(struct tally *tally, long *sums)
{
    int size = omp_get_num_threads(), number = omp_get_thread_num();
    CHECK(omp_get_num_threads_dim(0) == size && omp_get_num_threads_dim(1) == 1);
    CHECK(omp_get_thread_num_dim(0) == number && omp_get_thread_num_dim(1) == 0);
#pragma omp for schedule(static, 1) reduction(+ : sums[:2])
    for (int i = 0; i < ITEMS; i++) {
        CHECK_EQ(i % size, number);
        sums[0] += i, sums[1]++;
    }
#pragma omp for schedule(static) nowait
    for (int i = 0; i < ITEMS; i++)
        tally->visits[i]++;
#pragma omp masked filter(size - 1)
    tally->leaders += number + 1;
#pragma omp single nowait
    tally->singles++;
    tally->arrivals++;
#pragma omp barrier
    CHECK_EQ(tally->arrivals, size);
}

static void run_team(int size)
{
    struct tally tally = {0};
    long sums[2] = {0}, scoped = 0, tasks = 0, members = 0;
#pragma omp parallel num_threads(size)
    {
        share_work(&tally, sums);
#pragma omp scope reduction(+ : scoped, members)
        scoped += 2, members++;
#pragma omp scope reduction(task, + : tasks)
#pragma omp task in_reduction(+ : tasks)
        tasks++;
    }
    CHECK(sums[0] == ITEMS * (ITEMS - 1) / 2 && sums[1] == ITEMS);
    CHECK(scoped == 2 * size && members == size && tasks == size);
    CHECK(tally.leaders == size && tally.singles == 1);
    for (int i = 0; i < ITEMS; i++)
        CHECK_EQ(tally.visits[i], 1);
}

static void cancel_at_barrier(void)
{
    atomic_int survivors = 0;
    CHECK(omp_get_cancellation());
#pragma omp parallel num_threads(INNER)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
        survivors++;
    }
    CHECK_EQ(survivors, 0);
}

static void distribute(void)
{
    int owners[ITEMS];
#pragma omp teams distribute parallel for num_teams(TEAMS) thread_limit(INNER) dist_schedule(static, 1)
    for (int i = 0; i < ITEMS; i++) {
        CHECK(omp_get_num_teams_dim(0) == TEAMS && omp_get_num_teams_dim(1) == 1 && omp_get_team_num_dim(1) == 0);
        CHECK(omp_get_thread_limit_dim(0) == INNER && omp_get_thread_limit_dim(1) == 1);
        owners[i] = omp_get_team_num_dim(0);
    }
    for (int i = 0; i < ITEMS; i++)
        CHECK_EQ(owners[i], i % TEAMS);
}

int main(void)
{
    omp_set_max_active_levels(2);
    for (int size = WIDEST; size > 0; size--)
        run_team(size);
#pragma omp parallel
    run_team(INNER);
    cancel_at_barrier();
    distribute();
    return 0;
}
