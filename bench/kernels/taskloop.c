/* Sweeps over an array again and again with taskloop. */
#include "kernel.h"

enum { ITEMS = 16384 };

static int grain;
static uint32_t values[ITEMS];

int main(int argc, char **argv)
{
    expect_arguments(argc, 3, "SWEEPS GRAINSIZE STEPS");
    int sweeps = parse_integer("SWEEPS", argv[1], 1, INT_MAX);
    grain = parse_integer("GRAINSIZE", argv[2], 1, ITEMS);
    int steps = parse_integer("STEPS", argv[3], 0, INT_MAX);
    for (int i = 0; i < ITEMS; i++)
        values[i] = i;

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    for (int sweep = 0; sweep < sweeps; sweep++) {
#pragma omp taskloop grainsize(grain) TIEDNESS
        for (int i = 0; i < ITEMS; i++)
            values[i] = work(values[i], steps);
    }
    report_time(start);

    for (int i = 0; i < ITEMS; i++)
        verify(values[i] == expected_work(i, (long)sweeps * steps));
    return 0;
}
