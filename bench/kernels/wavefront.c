/* A grid with a task for each cell, which depends on the cells above and to the left: three dependences a task. */
#include "kernel.h"

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "SIDE STEPS");
    long side = parse_integer("SIDE", argv[1], 1, 10000), stride = side + 1;
    int steps = parse_integer("STEPS", argv[2], 0, INT_MAX);
    uint32_t *grid = allocate(stride * stride, sizeof *grid);
    for (long i = 0; i < stride * stride; i++)
        grid[i] = (uint32_t)scramble(i);

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    for (long row = 1; row <= side; row++) {
        for (long column = 1; column <= side; column++) {
            uint32_t *cell = &grid[row * stride + column], *above = cell - stride, *left = cell - 1;
#pragma omp task depend(in : *above, *left) depend(out : *cell) TIEDNESS
            *cell = work(*above ^ *left, steps);
        }
    }
    report_time_per_task(start, (double)(side * side));

    for (long i = stride; i < stride * stride; i++)
        verify(i % stride == 0 || grid[i] == expected_work(grid[i - stride] ^ grid[i - 1], steps));
    free(grid);
    return 0;
}
