/* LU factorisation of a matrix in which most blocks are empty, with a task for each block and a taskwait per phase. */
#include <math.h>

#include "kernel.h"

static long blocks, width;
static double **matrix; /* blocks x blocks pointers, null where all is zero */

static double **block_at(long row, long column)
{
    return &matrix[row * blocks + column];
}

/* row[from..] -= factor other[from..] */
static void subtract_row(double *restrict row, const double *restrict other, double factor, long from)
{
#pragma omp simd
    for (long j = from; j < width; j++)
        row[j] -= factor * other[j];
}

/* Eliminates with the upper triangle of `diagonal`, which may be the block itself. */
static void eliminate(double *block, const double *diagonal)
{
    for (long k = 0; k < width; k++) {
        for (long i = block == diagonal ? k + 1 : 0; i < width; i++) {
            block[i * width + k] /= diagonal[k * width + k];
            subtract_row(&block[i * width], &diagonal[k * width], block[i * width + k], k + 1);
        }
    }
}

static void forward_substitute(double *block, const double *diagonal)
{
    for (long k = 0; k < width; k++)
        for (long i = k + 1; i < width; i++)
            subtract_row(&block[i * width], &block[k * width], diagonal[i * width + k], 0);
}

static void update(double **block, const double *left, const double *above)
{
    if (!*block)
        *block = allocate(width * width, sizeof **block);
    for (long i = 0; i < width; i++)
        for (long k = 0; k < width; k++)
            subtract_row(*block + i * width, &above[k * width], left[i * width + k], 0);
}

static void factor_step(long k)
{
    double *diagonal = *block_at(k, k);
    verify(diagonal);
    eliminate(diagonal, diagonal);
    for (long i = k + 1; i < blocks; i++) {
        if (*block_at(k, i)) {
#pragma omp task TIEDNESS
            forward_substitute(*block_at(k, i), diagonal);
        }
        if (*block_at(i, k)) {
#pragma omp task TIEDNESS
            eliminate(*block_at(i, k), diagonal);
        }
    }
#pragma omp taskwait
    for (long i = k + 1; i < blocks; i++) {
        for (long j = k + 1; j < blocks; j++) {
            if (*block_at(i, k) && *block_at(k, j)) {
#pragma omp task TIEDNESS
                update(block_at(i, j), *block_at(i, k), *block_at(k, j));
            }
        }
    }
#pragma omp taskwait
}

/* Three bands of blocks and a tenth of the rest. The diagonal dominates, so that no pivoting is needed. */
static void fill_matrix(void)
{
    matrix = allocate(blocks * blocks, sizeof *matrix);
    for (long i = 0; i < blocks * blocks; i++) {
        long from_diagonal = labs(i / blocks - i % blocks);
        if (from_diagonal > 1 && scramble(i) % 10 != 0)
            continue;
        matrix[i] = random_reals(width * width, i);
        for (long j = 0; from_diagonal == 0 && j < width; j++)
            matrix[i][j * width + j] += (double)(blocks * width);
    }
}

enum part { WHOLE, UPPER, UNIT_LOWER };

static double *times_vector(enum part part, const double *x)
{
    double *y = allocate(blocks * width, sizeof *y);
    for (long i = 0; i < blocks * width; i++) {
        long from = part == UPPER ? i : 0, to = part == UNIT_LOWER ? i : blocks * width;
        y[i] = part == UNIT_LOWER ? x[i] : 0;
        for (long j = from; j < to; j++) {
            const double *block = *block_at(i / width, j / width);
            y[i] += block ? block[i % width * width + j % width] * x[j] : 0;
        }
    }
    return y;
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "BLOCKS WIDTH");
    blocks = parse_integer("BLOCKS", argv[1], 1, 1000);
    width = parse_integer("WIDTH", argv[2], 1, 1000);
    fill_matrix();
    double *x = random_reals(blocks * width, 1), *a_x = times_vector(WHOLE, x);

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    for (long k = 0; k < blocks; k++)
        factor_step(k);
    report_time(start);

    double *u_x = times_vector(UPPER, x), *lu_x = times_vector(UNIT_LOWER, u_x);
    for (long i = 0; i < blocks * width; i++)
        verify(fabs(lu_x[i] - a_x[i]) < 1e-8);
    free(lu_x);
    free(u_x);
    free(a_x);
    free(x);
    return 0;
}
