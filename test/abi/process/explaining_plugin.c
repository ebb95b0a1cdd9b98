/* A thread other than the one inside dlopen explains a refusal, and names a function of C++. */
#include "sched/scenario.h"

static atomic_int started, released;

void plugin_run(void);
void refuse(void) __asm__("_Z6refusev");

void refuse(void)
{
#pragma omp task
    {
        bind_to_thread();
        started = 1;
        spin_until(&released, 1);
    }
    doze_until(&started, 1);
#pragma omp task priority(1)
    CHECK(released);
    released = 1;
}

void plugin_run(void)
{
    started = released = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        refuse();
}
