/*
 * In a region that has had a task, all members but the first wait at a barrier, spin for PAUSES, and go to sleep.
 * For counting instructions: an operation is one pause of one member.
 */
#include "kernel.h"

enum { ROUNDS = 10 };

static void sleep_until_others_do(void)
{
    clock_t before = 0;
    do {
        before = clock();
        sleep_for(0.02);
    } while (clock() - before > CLOCKS_PER_SEC / 500);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 1, "PAUSES");
    /* With more threads than processors, no runtime spins for longer. libulmt reads these at the first region. */
    int pauses = parse_integer("PAUSES", argv[1], 1, 1000), members = 0, tasks = 0;
    verify(!setenv("GOMP_SPINCOUNT", argv[1], true) && !setenv("OMP_WAIT_POLICY", "active", true));
#pragma omp parallel
    {
#pragma omp single
#pragma omp task
        tasks++;
        for (int round = 0; round < ROUNDS; round++) {
#pragma omp master
            {
                members = omp_get_num_threads();
                sleep_until_others_do();
            }
#pragma omp barrier
        }
    }
    verify(tasks == 1);
    report("operations", (double)ROUNDS * (members - 1) * pauses);
    return 0;
}
