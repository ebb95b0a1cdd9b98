/* A little OpenMP work whose result shows whether teams, worksharing, settings and tasks all came from one runtime. */
#pragma once

#include "check.h"

/* Declared here because clang has omp.h only where the libomp of its own version is installed. */
int omp_get_thread_num(void);
int omp_get_max_threads(void);
void omp_set_num_threads(int threads);

enum { WORK_THREADS = 3, WORK_ITEMS = 100 };

static inline void do_work(void)
{
    long sum = 0, numbers = 0;
    omp_set_num_threads(WORK_THREADS);
#pragma omp parallel
    {
#pragma omp critical
        numbers += 1 << omp_get_thread_num();
#pragma omp for schedule(dynamic)
        for (int i = 0; i < WORK_ITEMS; i++) {
#pragma omp task
#pragma omp atomic
            sum += i;
        }
        CHECK_EQ(sum, WORK_ITEMS * (WORK_ITEMS - 1) / 2);
    }
    CHECK_EQ(numbers, (1 << WORK_THREADS) - 1);
}
