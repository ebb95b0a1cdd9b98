/* A parallel loop runs two-thread FFTW plans. Each output must equal, bit for bit, that of a call outside the loop. */
#include <fftw3.h>

#include "kernel.h"

enum { PLAN_THREADS = 2 };

static fftw_complex *allocate_signal(size_t points)
{
    fftw_complex *signal = fftw_alloc_complex(points);
    if (!signal)
        errx(EXIT_FAILURE, "no memory for %zu points", points);
    return signal;
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "SIDE TRANSFORMS");
    int side = parse_integer("SIDE", argv[1], 2, 4096), transforms = parse_integer("TRANSFORMS", argv[2], 1, INT_MAX);
    size_t points = (size_t)side * side;
    omp_set_max_active_levels(2);
    verify(fftw_init_threads());
    fftw_plan_with_nthreads(PLAN_THREADS);
    fftw_complex *input = allocate_signal(points), *expected = allocate_signal(points);
    fftw_plan plan = fftw_plan_dft_2d(side, side, input, expected, FFTW_FORWARD, FFTW_ESTIMATE);
    uint64_t state = 1;
    for (size_t i = 0; i < 2 * points; i++)
        input[i / 2][i % 2] = random_fraction(&state);
    fftw_execute(plan);

    double start = start_clock();
#pragma omp parallel
    {
        fftw_complex *output = allocate_signal(points);
#pragma omp for
        for (int i = 0; i < transforms; i++) {
            memset(output, 0, points * sizeof *output);
            fftw_execute_dft(plan, input, output);
            verify(memcmp((void *)output, (void *)expected, points * sizeof *output) == 0);
        }
        fftw_free(output);
    }
    report_time(start);

    fftw_destroy_plan(plan);
    fftw_free(expected);
    fftw_free(input);
    return 0;
}
