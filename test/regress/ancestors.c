// Tasks open inner regions whose members share a buffer of the outer thread's. A program of its own, since merely
// importing omp_get_ancestor_thread_num changes how such regions run.
#include "sched/scenario.h"

enum { MOST_THREADS = 8, TASKS = 8 };

static atomic_int user_of_buffer[MOST_THREADS];

int main(void)
{
    CHECK(omp_get_max_threads() <= MOST_THREADS);
    omp_set_max_active_levels(2);
#pragma omp parallel
#pragma omp single
    for (int task = 1; task <= TASKS; task++) {
#pragma omp task
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) {
            atomic_int *user = &user_of_buffer[omp_get_ancestor_thread_num(1)];
            *user = task;
            linger();
            CHECK_EQ(*user, task);
        }
    }
    return 0;
}
