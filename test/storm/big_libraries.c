// Tasks that call OpenBLAS and MPI, both of which have thread-local storage, are preempted all the same.
#include "storm.h"

#include <cblas.h>
#include <mpi.h>

enum { ORDER = 24 };

static void multiply(int victim)
{
    double in[ORDER * ORDER], out[ORDER * ORDER];
    for (int i = 0; i < ORDER * ORDER; i++)
        in[i] = victim + 1;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, ORDER, ORDER, ORDER, 1, in, ORDER, in, ORDER, 0, out, ORDER);
    for (int i = 0; i < ORDER * ORDER; i++)
        CHECK_EQ(out[i], ORDER * (victim + 1) * (victim + 1));
    int has_started = 1;
    CHECK(MPI_Initialized(&has_started) == MPI_SUCCESS && !has_started);
}

static void multiply_too(void)
{
    multiply(100);
}

int main(void)
{
    storm_rain(multiply, multiply_too, STORM_ROUNDS);
    return 0;
}
