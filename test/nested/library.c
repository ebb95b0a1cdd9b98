/* A parallel library with thread-local storage, whose callers contend for a lock. */
#include <omp.h>
#include <sched.h>

#include "check.h"

static int mine;
#pragma omp threadprivate(mine)

void work(int caller);

void work(int caller)
{
#pragma omp parallel num_threads(2)
    {
        mine = 2 * caller + omp_get_thread_num();
#pragma omp critical
        sched_yield();
#pragma omp barrier
        CHECK_EQ(mine, 2 * caller + omp_get_thread_num());
    }
}
