/* The plainest use of taskloops, events, dependences and target constructs. */
#include "check.h"

#include <omp.h>

int main(void)
{
    int value = 0, members = 0;
#pragma omp parallel num_threads(1) reduction(task, + : members)
    {
#pragma omp task in_reduction(+ : members)
        members++;
#pragma omp taskloop reduction(+ : value)
        for (int i = 0; i < 10; i++)
            value++;
        omp_event_handle_t event;
#pragma omp task detach(event) depend(inout : value) if (0)
        omp_fulfill_event(event);
#pragma omp target data map(value)
        {
#pragma omp target map(value)
            value++;
#pragma omp target update from(value)
        }
#pragma omp taskwait depend(in : value)
    }
    CHECK_EQ(value, 11);
    CHECK_EQ(members, 1);
    return 0;
}
