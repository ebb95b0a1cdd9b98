/* Inner regions fill every thread, and end only once an urgent task of the outer team has run. */
#include <omp.h>
#include <stdatomic.h>

#include "check.h"

enum { INNER = 3, ROUNDS = 5 };

static void round_of_tasks(void)
{
    atomic_int members = 0, is_done = 0;
    omp_event_handle_t event;
#pragma omp parallel
#pragma omp single
    {
        int regions = omp_get_num_threads();
#pragma omp task detach(event) depend(out : members) priority(2)
        members += 0;
#pragma omp task depend(in : members) priority(2)
        {
            CHECK_EQ(omp_get_level(), 1);
            is_done = 1;
        }
        for (int i = 0; i < regions; i++) {
#pragma omp task priority(1)
#pragma omp parallel num_threads(INNER)
            {
                int number = omp_get_thread_num();
                if (++members == regions * INNER)
                    omp_fulfill_event(event);
                while (!is_done)
                    ;
                CHECK_EQ(omp_get_thread_num(), number);
                CHECK_EQ(omp_get_level(), 2);
            }
        }
    }
}

int main(void)
{
    omp_set_max_active_levels(2);
    for (int round = 0; round < ROUNDS; round++)
        round_of_tasks();
    return 0;
}
