/* Shared by the tests of constructs. */
#pragma once

#include "check.h"

#include <omp.h>
#include <sched.h>

/* Gives other threads the chance to do what they must not. */
static inline void dawdle(void)
{
    for (int i = 0; i < 3; i++)
        sched_yield();
}

/* Runs a test outside any region, in a team of one, in a full team, in an explicit task, and in a nested team. */
static inline void in_every_place(void (*test)(void))
{
    test();
#pragma omp parallel num_threads(1)
    test();
#pragma omp parallel
#pragma omp single
    test();
#pragma omp parallel
#pragma omp single nowait
#pragma omp task
    test();
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
#pragma omp single
        test();
    }
}
