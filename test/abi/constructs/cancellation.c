/* Run with OMP_CANCELLATION=true. The endless loops end only if the cancellation is seen. */
#include "support.h"

#include <stdatomic.h>

static void cancel_taskgroup(void)
{
    int order = 0, late = 0;
#pragma omp taskgroup
    {
#pragma omp task depend(out : order) shared(order)
        {
#pragma omp cancel taskgroup if (0)
            order = 1;
#pragma omp cancel taskgroup
            order = 2;
        }
#pragma omp task depend(in : order) shared(late)
        late = 1;
    }
    CHECK_EQ(order, 1);
    CHECK_EQ(late, 0);
#pragma omp taskgroup
#pragma omp task shared(late)
    late = 2;
    CHECK_EQ(late, 2);
}

static void cancel_region(void)
{
    atomic_int past = 0;
#pragma omp parallel
    {
        if (omp_get_thread_num() == omp_get_num_threads() - 1) {
#pragma omp task
            dawdle();
#pragma omp cancel parallel
        }
        while (omp_get_thread_num() % 2) {
#pragma omp cancellation point parallel
            dawdle();
        }
#pragma omp barrier
        past++;
    }
    CHECK_EQ(past, 0);
}

/* The next loop, and the next region, must know nothing of it. */
static void cancel_loop(void)
{
    atomic_int visits = 0;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 1000; i++) {
#pragma omp cancel for if (i == 0)
            for (;;) {
#pragma omp cancellation point for
                dawdle();
            }
        }
#pragma omp for schedule(static)
        for (int i = 0; i < 1000; i++) {
#pragma omp cancel for if (visits < 0)
            visits++;
        }
    }
    CHECK_EQ(visits, 1000);
}

int main(void)
{
    CHECK(omp_get_cancellation());
    for (int round = 0; round < 3; round++) {
        cancel_region();
        cancel_loop();
#pragma omp parallel
        cancel_taskgroup();
    }
    return 0;
}
