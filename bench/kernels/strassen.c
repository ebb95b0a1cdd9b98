/* Strassen's matrix multiplication, with a task for each of the seven products. */
#include <math.h>

#include "kernel.h"

enum { PRODUCTS = 7, QUADRANTS = 4 };

/* The weights of the quadrants 11, 12, 21 and 22 in each product's factors, and of that product in C's quadrants. */
static const struct {
    signed char a[QUADRANTS], b[QUADRANTS], c[QUADRANTS];
} scheme[PRODUCTS] = {
    {{1, 0, 0, 1}, {1, 0, 0, 1}, {1, 0, 0, 1}},  {{0, 0, 1, 1}, {1, 0, 0, 0}, {0, 0, 1, -1}},
    {{1, 0, 0, 0}, {0, 1, 0, -1}, {0, 1, 0, 1}}, {{0, 0, 0, 1}, {-1, 0, 1, 0}, {1, 0, 1, 0}},
    {{1, 1, 0, 0}, {0, 0, 0, 1}, {-1, 1, 0, 0}}, {{-1, 0, 1, 0}, {1, 1, 0, 0}, {0, 0, 0, 1}},
    {{0, 1, 0, -1}, {0, 0, 1, 1}, {1, 0, 0, 0}},
};

static long cutoff;

static void add_row(double *restrict to, const double *restrict from, double weight, long length)
{
#pragma omp simd
    for (long j = 0; j < length; j++)
        to[j] += weight * from[j];
}

/* Where a row of a quadrant starts in a matrix of order 2 half. */
static long quadrant_row(int quadrant, long row, long half)
{
    return (quadrant / 2 * half + row) * 2 * half + quadrant % 2 * half;
}

static double *combine_quadrants(const double *matrix, const signed char *weights, long half)
{
    double *sum = allocate(half * half, sizeof *sum);
    for (int quadrant = 0; quadrant < QUADRANTS; quadrant++)
        for (long i = 0; weights[quadrant] && i < half; i++)
            add_row(&sum[i * half], &matrix[quadrant_row(quadrant, i, half)], weights[quadrant], half);
    return sum;
}

static double *multiply_plainly(const double *a, const double *b, long rows, long inner, long columns)
{
    double *c = allocate(rows * columns, sizeof *c);
    for (long i = 0; i < rows; i++)
        for (long k = 0; k < inner; k++)
            add_row(&c[i * columns], &b[k * columns], a[i * inner + k], columns);
    return c;
}

static double *multiply(const double *a, const double *b, long order)
{
    if (order <= cutoff || order % 2)
        return multiply_plainly(a, b, order, order, order);
    long half = order / 2;
    double *products[PRODUCTS];
    for (int p = 0; p < PRODUCTS; p++) {
#pragma omp task shared(products) TIEDNESS
        {
            double *left = combine_quadrants(a, scheme[p].a, half), *right = combine_quadrants(b, scheme[p].b, half);
            products[p] = multiply(left, right, half);
            free(left);
            free(right);
        }
    }
#pragma omp taskwait
    double *c = allocate(order * order, sizeof *c);
    for (int p = 0; p < PRODUCTS; p++) {
        for (int quadrant = 0; quadrant < QUADRANTS; quadrant++)
            for (long i = 0; scheme[p].c[quadrant] && i < half; i++)
                add_row(&c[quadrant_row(quadrant, i, half)], &products[p][i * half], scheme[p].c[quadrant], half);
        free(products[p]);
    }
    return c;
}

/* Freivalds' check: x C = (x A) B for a random x. */
static void verify_product(const double *a, const double *b, const double *c, long order)
{
    double *x = random_reals(order, 3), *x_a = multiply_plainly(x, a, 1, order, order);
    double *x_ab = multiply_plainly(x_a, b, 1, order, order), *x_c = multiply_plainly(x, c, 1, order, order);
    for (long i = 0; i < order; i++)
        verify(fabs(x_c[i] - x_ab[i]) < 1e-7);
    free(x_c);
    free(x_ab);
    free(x_a);
    free(x);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "ORDER CUTOFF (matrices up to order CUTOFF are multiplied plainly)");
    long order = parse_integer("ORDER", argv[1], 1, 16384);
    cutoff = parse_integer("CUTOFF", argv[2], 1, INT_MAX);
    double *a = random_reals(order * order, 1), *b = random_reals(order * order, 2), *c = NULL;

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    c = multiply(a, b, order);
    report_time(start);

    verify_product(a, b, c, order);
    free(c);
    free(b);
    free(a);
    return 0;
}
