// Thread N runs N tasks of its own. Then a task needs a spare, since the one that preempted it waits for it.
#include <omp.h>
#include <stdatomic.h>

static atomic_int tasks, has_newcomer, is_released;

int main(void)
{
#pragma omp parallel
    for (int i = omp_get_thread_num(); i > 0; i--) {
#pragma omp task if (0)
        tasks++;
    }
#pragma omp parallel num_threads(1)
#pragma omp task
    {
#pragma omp task priority(1)
        for (has_newcomer = 1; !is_released;)
            continue;
        while (!has_newcomer)
            continue;
        is_released = 1;
    }
}
