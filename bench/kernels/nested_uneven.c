/* An outer loop whose first iteration holds nine tenths of the work. Only the inner loops can balance the load. */
#include "kernel.h"

enum { OUTER = 8, SMALL_LOOP = 8, LARGE_LOOP = 9 * (OUTER - 1) * SMALL_LOOP };

static uint32_t values[OUTER][LARGE_LOOP];

static int loop_length(int outer)
{
    return outer == 0 ? LARGE_LOOP : SMALL_LOOP;
}

static void sweep(int steps, bool parallel)
{
#pragma omp parallel for if (parallel)
    for (int outer = 0; outer < OUTER; outer++) {
#pragma omp parallel for if (parallel)
        for (int i = 0; i < loop_length(outer); i++)
            values[outer][i] = work(values[outer][i], steps);
    }
}

static double time_sweeps(int sweeps, int steps, bool parallel)
{
    double start = start_clock();
    for (int i = 0; i < sweeps; i++)
        sweep(steps, parallel);
    return seconds_now() - start;
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "SWEEPS STEPS");
    int sweeps = parse_integer("SWEEPS", argv[1], 1, 1000000), steps = parse_integer("STEPS", argv[2], 0, INT_MAX);
    omp_set_max_active_levels(2);

    double serial_seconds = time_sweeps(sweeps, steps, false), seconds = time_sweeps(sweeps, steps, true);
    report("ms", 1e3 * seconds);
    report("busy_percent", 100 * serial_seconds / seconds / omp_get_max_threads());

    for (int outer = 0; outer < OUTER; outer++)
        for (int i = 0; i < loop_length(outer); i++)
            verify(values[outer][i] == expected_work(0, 2L * sweeps * steps));
    return 0;
}
