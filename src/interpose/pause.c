// libgomp ends its threads, and the scheduler sees each of them exit. What is left to give back is the spare stacks.
#include "interpose/gomp.h"
#include "interpose/runtime.h"
#include "sched/team/region.h"

static int after_pause(int result)
{
    if (result == 0 && this_member())
        sched_pause();
    return result;
}

EXPORTED int omp_pause_resource(int kind, int device)
{
    return after_pause(PASS_OR(0, omp_pause_resource, kind, device));
}

EXPORTED int omp_pause_resource_all(int kind)
{
    return after_pause(PASS_OR(0, omp_pause_resource_all, kind));
}
