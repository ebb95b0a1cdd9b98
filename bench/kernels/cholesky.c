/* Tiled Cholesky factorisation as a task graph. Priorities favour the panel, then the updates that the next needs. */
#include "kernel.h"
#include "support/tiles.h"

enum { PANEL_PRIORITY = 2 }; /* updates of the next panel have 1, and the rest 0 */

static struct tiled_matrix matrix;

static void create_step(int k)
{
    double *diagonal = tile_at(&matrix, k, k);
#pragma omp task depend(inout : *diagonal) priority(PANEL_PRIORITY) TIEDNESS
    tile_factor(diagonal, matrix.width);
    for (int i = k + 1; i < matrix.tiles; i++) {
        double *left = tile_at(&matrix, i, k);
#pragma omp task depend(in : *diagonal) depend(inout : *left) priority(PANEL_PRIORITY) TIEDNESS
        tile_solve(left, diagonal, matrix.width);
        for (int j = k + 1; j <= i; j++) {
            double *target = tile_at(&matrix, i, j), *mirror = tile_at(&matrix, j, k);
#pragma omp task depend(in : *left, *mirror) depend(inout : *target) priority(j == k + 1) TIEDNESS
            tile_update(target, left, mirror, matrix.width);
        }
    }
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "TILES WIDTH");
    matrix = tiled_allocate(parse_integer("TILES", argv[1], 1, 1000), parse_integer("WIDTH", argv[2], 1, 1000));
    for (int column = 0; column < matrix.tiles; column++)
        tiled_fill_column(&matrix, column);

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    for (int k = 0; k < matrix.tiles; k++)
        create_step(k);
    report_time(start);

    verify(cholesky_residual(&matrix) < 1e-12);
    return 0;
}
