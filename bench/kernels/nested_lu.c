/*
 * LU factorisation with partial pivoting, as a task graph over blocks of columns. As in tuned libraries, a panel is
 * factored by a nested team whose members meet at a spin barrier of their own, which the runtime cannot see.
 */
#include <immintrin.h>
#include <math.h>
#include <stdatomic.h>

#include "kernel.h"

enum { PANEL_THREADS = 2 };
enum { PANEL_PRIORITY = 2 }; /* the update of the next panel has 1, and the rest 0 */

struct panel_team {
    atomic_long arrivals;
    long candidates[PANEL_THREADS]; /* each member's best pivot row */
};

static long order, width;
static double *matrix; /* column by column */
static long *pivots;

static double *column_at(long column)
{
    return matrix + column * order;
}

static void spin_barrier(struct panel_team *team, long members)
{
    long goal = (atomic_fetch_add(&team->arrivals, 1) / members + 1) * members;
    while (team->arrivals < goal)
        _mm_pause();
}

static void swap(double *column, long a, long b)
{
    double entry = column[a];
    column[a] = column[b];
    column[b] = entry;
}

static void subtract(double *restrict column, const double *restrict multipliers, double factor, long from, long to)
{
#pragma omp simd
    for (long i = from; i < to; i++)
        column[i] -= factor * multipliers[i];
}

static void choose_pivot(const struct panel_team *team, long members, long first, long k)
{
    pivots[k] = k;
    for (long i = 0; i < members; i++)
        if (fabs(column_at(k)[team->candidates[i]]) > fabs(column_at(k)[pivots[k]]))
            pivots[k] = team->candidates[i];
    for (long j = first; j < first + width; j++)
        swap(column_at(j), k, pivots[k]);
}

/* Each member keeps to its own rows, except that the first swaps the pivot row between two barriers. */
static void factor_panel_rows(struct panel_team *team, long first)
{
    long me = omp_get_thread_num(), members = omp_get_num_threads();
    long top = first + (order - first) * me / members, bottom = first + (order - first) * (me + 1) / members;
    for (long k = first; k < first + width; k++) {
        double *column = column_at(k);
        long best = top > k ? top : k, below = top > k ? top : k + 1;
        for (long i = best; i < bottom; i++)
            best = fabs(column[i]) > fabs(column[best]) ? i : best;
        team->candidates[me] = best;
        spin_barrier(team, members);
        if (me == 0)
            choose_pivot(team, members, first, k);
        spin_barrier(team, members);
        for (long i = below; i < bottom; i++)
            column[i] /= column[k];
        for (long j = k + 1; j < first + width; j++)
            subtract(column_at(j), column, column_at(j)[k], below, bottom);
    }
}

/* Applies a panel's row swaps and eliminations to one column. */
static void apply_panel(long first, double *column)
{
    for (long k = first; k < first + width; k++)
        swap(column, k, pivots[k]);
    for (long k = first; k < first + width; k++)
        subtract(column, column_at(k), column[k], k + 1, order);
}

static void create_step(long first)
{
#pragma omp task depend(inout : *column_at(first)) priority(PANEL_PRIORITY)
    {
        struct panel_team team = {0};
#pragma omp parallel num_threads(PANEL_THREADS)
        factor_panel_rows(&team, first);
    }
    for (long block = first + width; block < order; block += width) {
        double *target = column_at(block);
#pragma omp task depend(in : *column_at(first)) depend(inout : *target) priority(block == first + width)
        for (long j = 0; j < width; j++)
            apply_panel(first, target + j * order);
    }
}

/* With b = A x, the factors must give x back. */
static void verify_solution(double *b, const double *x)
{
    for (long first = 0; first < order; first += width)
        apply_panel(first, b);
    for (long k = order - 1; k >= 0; k--) {
        b[k] /= column_at(k)[k];
        subtract(b, column_at(k), b[k], 0, k);
        verify(fabs(b[k] - x[k]) < 1e-6);
    }
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "BLOCKS WIDTH");
    width = parse_integer("WIDTH", argv[2], 1, 1000);
    order = width * parse_integer("BLOCKS", argv[1], 1, 1000);
    matrix = random_reals(order * order, 1);
    pivots = allocate(order, sizeof *pivots);
    double *x = random_reals(order, 2), *b = allocate(order, sizeof *b);
    for (long j = 0; j < order; j++)
        subtract(b, column_at(j), -x[j], 0, order);
    omp_set_max_active_levels(2);

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    for (long first = 0; first < order; first += width)
        create_step(first);
    report_time(start);

    verify_solution(b, x);
    free(b);
    free(x);
    return 0;
}
