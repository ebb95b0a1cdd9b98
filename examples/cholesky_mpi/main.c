/*
 * Tiled Cholesky factorisation with MPI between processes and OpenMP tasks within each.
 *
 * Columns of tiles are dealt out to the ranks in turn. The task for panel k factors that column on its owner and
 * sends it to the others, with plain blocking calls. It has a high priority, as have the updates that the next panel
 * waits for. On libgomp its thread waits with it; under libulmt-mpi.so the thread does the remaining updates meanwhile.
 */
#include <mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>

#include "support/tiles.h"

enum { LOOK_AHEAD_PRIORITY = 1, PANEL_PRIORITY = 2 };

static const char usage[] = "usage: mpirun -np RANKS cholesky_mpi [options]\n"
                            "  --tiles N  tiles along a side of the matrix (16)\n"
                            "  --width N  entries along a side of a tile (96)\n"
                            "  --values   print only the time, as 'ms VALUE'";

static int rank, ranks;
static bool prints_values;
static struct tiled_matrix matrix;

static bool is_mine(int column)
{
    return column % ranks == rank;
}

static void factor_panel(int k)
{
    tile_factor(tile_at(&matrix, k, k), matrix.width);
    for (int i = k + 1; i < matrix.tiles; i++) {
#pragma omp task priority(PANEL_PRIORITY)
        tile_solve(tile_at(&matrix, i, k), tile_at(&matrix, k, k), matrix.width);
    }
#pragma omp taskwait
}

static void pass_panel(int k)
{
    double *panel = tile_at(&matrix, k, k);
    int entries = (matrix.tiles - k) * matrix.width * matrix.width;
    if (!is_mine(k))
        MPI_Recv(panel, entries, MPI_DOUBLE, k % ranks, k, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int step = 1; is_mine(k) && step < ranks; step++)
        MPI_Send(panel, entries, MPI_DOUBLE, (rank + step) % ranks, k, MPI_COMM_WORLD);
}

static void create_updates(int k, int j)
{
    for (int i = j; i < matrix.tiles; i++) {
        double *tile = tile_at(&matrix, i, j), *a = tile_at(&matrix, i, k), *b = tile_at(&matrix, j, k);
#pragma omp task depend(in : *a, *b) depend(inout : *tile) priority(j == k + 1 ? LOOK_AHEAD_PRIORITY : 0)
        tile_update(tile, a, b, matrix.width);
    }
}

/* The dependence on `ranks` chains the panels, in the same order on every rank. libgomp could hang without that. */
static void factor(void)
{
    for (int k = 0; k < matrix.tiles; k++) {
        // clang-format off
#pragma omp task depend(iterator(i = k : matrix.tiles), inout : *tile_at(&matrix, i, k)) depend(inout : ranks) \
    priority(PANEL_PRIORITY) untied
        // clang-format on
        {
            if (is_mine(k))
                factor_panel(k);
            pass_panel(k);
        }
        for (int j = k + 1; j < matrix.tiles; j++)
            if (is_mine(j))
                create_updates(k, j);
    }
}

/* Prints, in one piece, every CPU that any thread of this rank may use. */
static void print_result(double seconds, double residual)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
#pragma omp parallel
    {
        cpu_set_t mine;
        if (sched_getaffinity(0, sizeof mine, &mine) == 0) {
#pragma omp critical
            CPU_OR(&allowed, &allowed, &mine);
        }
    }
    char cpus[CPU_SETSIZE * sizeof " 1023"] = "";
    for (int cpu = 0, length = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            length += snprintf(cpus + length, sizeof cpus - length, " %d", cpu);
    printf("rank %d of %d: %.3f s, residual %.1e, %d threads on CPUs%s\n", rank, ranks, seconds, residual,
           omp_get_max_threads(), cpus);
}

static struct tiled_matrix matrix_from_arguments(char **argv)
{
    int tiles = 16, width = 96;
    while (*++argv) {
        if (strcmp(*argv, "--tiles") == 0)
            tiles = parse_integer("--tiles", flag_value(&argv), 1, 1000);
        else if (strcmp(*argv, "--width") == 0)
            width = parse_integer("--width", flag_value(&argv), 1, 1000);
        else if (strcmp(*argv, "--values") == 0)
            prints_values = true;
        else if (strcmp(*argv, "--help") == 0)
            exit(puts(usage) < 0);
        else
            reject_argument(*argv);
    }
    return tiled_allocate(tiles, width);
}

int main(int argc, char **argv)
{
    matrix = matrix_from_arguments(argv);
    int support;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &support);
    if (support < MPI_THREAD_MULTIPLE)
        errx(EXIT_FAILURE, "this MPI does not allow calls from tasks (MPI_THREAD_MULTIPLE)");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int column = rank; column < matrix.tiles; column += ranks)
        tiled_fill_column(&matrix, column);

    MPI_Barrier(MPI_COMM_WORLD);
    double start = seconds_now();
#pragma omp parallel
#pragma omp single
    factor();
    double seconds = seconds_now() - start;

    double residual = cholesky_residual(&matrix); /* every rank has received all of the factor */
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (!prints_values)
        print_result(seconds, residual);
    else if (rank == 0)
        printf("ms %.9g\n", 1e3 * seconds);
    free(matrix.entries);
    MPI_Finalize();
    if (!(residual < 1e-12))
        errx(EXIT_FAILURE, "wrong result on rank %d", rank);
    return 0;
}
