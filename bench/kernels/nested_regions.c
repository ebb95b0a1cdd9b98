/* A round is a region of two threads, each of which opens a region of four. */
#include "kernel.h"

enum { OUTER = 2, INNER = 4 };

static void rounds_of_regions(long rounds)
{
    struct {
        _Alignas(64) long visits;
    } members[OUTER][INNER] = {0};
    for (long round = 0; round < rounds; round++) {
#pragma omp parallel num_threads(OUTER)
        {
            int outer = omp_get_thread_num();
#pragma omp parallel num_threads(INNER)
            members[outer][omp_get_thread_num()].visits++;
        }
    }
    for (int i = 0; i < OUTER * INNER; i++)
        verify(members[i / INNER][i % INNER].visits == rounds);
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 1, "SECONDS");
    omp_set_max_active_levels(2);
    report("us", 1e6 * seconds_per_round(rounds_of_regions, 2, parse_real("SECONDS", argv[1], 0, 1000)));
    return 0;
}
