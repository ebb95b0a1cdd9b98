/* A symmetric matrix in square tiles, and the steps of its Cholesky factorisation A = L L^T. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "support/measure.h"
#include "support/program.h"

/* Only tiles on and below the diagonal are used. A column's tiles are adjacent, and a tile is stored row by row. */
struct tiled_matrix {
    int tiles, width;
    double *entries;
};

static inline double *tile_at(const struct tiled_matrix *matrix, int row, int column)
{
    return matrix->entries + ((size_t)column * matrix->tiles + row) * matrix->width * matrix->width;
}

static inline double *entry_at(const struct tiled_matrix *matrix, int row, int column)
{
    int width = matrix->width;
    return &tile_at(matrix, row / width, column / width)[row % width * width + column % width];
}

/* The diagonal dominates, which makes the matrix positive definite. */
static inline double original_entry(int order, int row, int column)
{
    uint64_t state = (uint64_t)row * order + column;
    return random_fraction(&state) + (row == column ? order : 0);
}

static inline struct tiled_matrix tiled_allocate(int tiles, int width)
{
    return (struct tiled_matrix){tiles, width, allocate((size_t)tiles * tiles * width * width, sizeof(double))};
}

static inline void tiled_fill_column(const struct tiled_matrix *matrix, int tile_column)
{
    int order = matrix->tiles * matrix->width, first = tile_column * matrix->width;
    for (int row = first; row < order; row++)
        for (int column = first; column < first + matrix->width && column <= row; column++)
            *entry_at(matrix, row, column) = original_entry(order, row, column);
}

static inline double dot(const double *a, const double *b, int length)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

/* LAPACK's potrf. */
static inline void tile_factor(double *tile, int width)
{
    for (ptrdiff_t i = 0; i < width; i++) {
        double *row = &tile[i * width];
        for (ptrdiff_t j = 0; j < i; j++)
            row[j] = (row[j] - dot(row, &tile[j * width], (int)j)) / tile[j * width + j];
        row[i] = sqrt(row[i] - dot(row, row, (int)i));
    }
}

/* BLAS's trsm: tile = tile diagonal^-T. */
static inline void tile_solve(double *tile, const double *diagonal, int width)
{
    for (ptrdiff_t i = 0; i < width; i++) {
        double *row = &tile[i * width];
        for (ptrdiff_t j = 0; j < width; j++)
            row[j] = (row[j] - dot(row, &diagonal[j * width], (int)j)) / diagonal[j * width + j];
    }
}

/* BLAS's gemm: tile -= a b^T. */
static inline void tile_update(double *tile, const double *a, const double *b, int width)
{
    for (ptrdiff_t i = 0; i < width; i++)
        for (ptrdiff_t j = 0; j < width; j++)
            tile[i * width + j] -= dot(&a[i * width], &b[j * width], width);
}

/* |A x - L L^T x| / |A x| for a random x. */
static inline double cholesky_residual(const struct tiled_matrix *factor)
{
    int order = factor->tiles * factor->width;
    double *x = allocate(3 * (size_t)order, sizeof *x), *a_x = x + order, *lt_x = a_x + order;
    uint64_t state = 1;
    for (int i = 0; i < order; i++)
        x[i] = 1 + random_fraction(&state);
    for (int i = 0; i < order; i++) {
        for (int j = 0; j <= i; j++) {
            a_x[i] += original_entry(order, i, j) * x[j];
            a_x[j] += j < i ? original_entry(order, i, j) * x[i] : 0;
            lt_x[j] += *entry_at(factor, i, j) * x[i];
        }
    }
    double error = 0;
    for (int i = 0; i < order; i++) {
        double difference = a_x[i];
        for (int j = 0; j <= i; j++)
            difference -= *entry_at(factor, i, j) * lt_x[j];
        error += difference * difference;
    }
    double residual = sqrt(error / dot(a_x, a_x, order));
    free(x);
    return residual;
}
