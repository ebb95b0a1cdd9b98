/*
 * A task waits for its only child, which runs on another thread, while as much other work is ready. A runtime that
 * idles in the taskwait needs 1.5 times the child's length on two threads; one that runs the other work needs 1.
 */
#include <stdatomic.h>

#include "kernel.h"

enum { OTHER_TASKS = 50 };

static atomic_bool child_started;
static uint32_t child_result, other_results[OTHER_TASKS];

/* The other tasks descend from the parent, so OpenMP lets even a tied parent's thread run them. */
static void child(long steps)
{
    for (int i = 0; i < OTHER_TASKS; i++) {
#pragma omp task
        other_results[i] = work(i, steps);
    }
    child_started = true;
    child_result = work(0, OTHER_TASKS * steps);
}

static void parent(long steps)
{
#pragma omp task
    child(steps);
    while (!child_started && omp_get_num_threads() > 1)
        continue;
#pragma omp taskwait
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 1, "STEPS (of each of the 50 other tasks; the child takes as long as all of them)");
    long steps = parse_integer("STEPS", argv[1], 0, INT_MAX);

    double start = start_clock();
#pragma omp parallel
#pragma omp single
#pragma omp task
    parent(steps);
    report_time(start);

    verify(child_result == expected_work(0, OTHER_TASKS * steps));
    for (int i = 0; i < OTHER_TASKS; i++)
        verify(other_results[i] == expected_work(i, steps));
    return 0;
}
