/* A member cannot be switched out of pthread_barrier_wait, so a program that calls it keeps kernel threads. */
#include <omp.h>
#include <pthread.h>

#include "check.h"

enum { INNER = 9 };

int main(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel
    {
        pthread_barrier_t barrier;
        int arrived = 0;
        CHECK(!pthread_barrier_init(&barrier, NULL, INNER));
#pragma omp parallel num_threads(INNER)
        {
#pragma omp critical
            arrived++;
            pthread_barrier_wait(&barrier);
            CHECK_EQ(arrived, INNER);
        }
    }
    return 0;
}
