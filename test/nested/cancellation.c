/* Loops that end only if a cancellation reaches them, and cancellations that must reach no further. */
#include "shapes.h"

static void loop_runs_in_full(struct shared *shared, int hits)
{
#pragma omp for schedule(dynamic)
    for (int i = 0; i < ITERATIONS; i++) {
#pragma omp cancel for if (i < 0)
        shared->hits[i]++;
    }
    for (int i = 0; i < ITERATIONS; i++)
        CHECK_EQ(shared->hits[i], hits);
#pragma omp barrier
}

static void cancel_loops(struct shared *shared)
{
#pragma omp for schedule(static)
    for (int i = 0; i < ITERATIONS; i++)
        for (;;) {
#pragma omp cancel for if (i == 0)
        }
    loop_runs_in_full(shared, 1);
#pragma omp for schedule(dynamic)
    for (int i = 0; i < ITERATIONS; i++)
        for (;;) {
#pragma omp cancel for if (i == 0)
        }
    loop_runs_in_full(shared, 2);
}

static void cancel_sections(struct shared *shared)
{
#pragma omp sections
    {
        {
#pragma omp cancel sections
            CHECK(false);
        }
#pragma omp section
        for (;;) {
#pragma omp cancellation point sections
        }
    }
    loop_runs_in_full(shared, 1);
}

/* The member that cancels never reaches the ordered loop, in which the others wait for its iterations. */
static void cancel_region(struct shared *shared)
{
#pragma omp single
#pragma omp parallel num_threads(3)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp for ordered schedule(static, 1)
        for (int i = 0; i < ITERATIONS; i++) {
#pragma omp ordered
            shared->count++;
        }
        CHECK(false);
    }
    loop_runs_in_full(shared, 1);
}

int main(int argc, char **argv)
{
    static check_function *const checks[] = {cancel_loops, cancel_sections, cancel_region};
    CHECK(omp_get_cancellation());
    return check_in_shapes(argc, argv, checks, sizeof checks / sizeof *checks);
}
