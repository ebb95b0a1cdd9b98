/* Finds how many steps of work() take a microsecond, so that all runtimes can be given tasks of the same size. */
#include <math.h>

#include "kernel.h"

enum { STEPS = 1000000, ATTEMPTS = 30 };

int main(void)
{
    double best = INFINITY;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double start = seconds_now();
        verify(work(attempt, STEPS) == expected_work(attempt, STEPS));
        best = fmin(best, seconds_now() - start);
    }
    report("steps_per_us", 1e-6 * STEPS / best);
    return 0;
}
