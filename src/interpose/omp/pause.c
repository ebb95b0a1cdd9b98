// libgomp says whether the thread may pause. Then its kept teams end, and the scheduler gives back what it has spare.
#include "base/gomp.h"
#include "loader/runtime.h"
#include "sched/start.h"
#include "sched/team/kept.h"

enum { INITIAL_DEVICE = -1 }; // from OpenMP 5.2 on

static int after_pause(int result, int device)
{
    if (result != 0 || !this_member())
        return result;
    if (device == INITIAL_DEVICE || device == LIBGOMP(omp_get_initial_device)())
        kept_pause();
    sched_pause();
    return 0;
}

EXPORTED int omp_pause_resource(int kind, int device)
{
    return after_pause(PASS_OR(0, omp_pause_resource, kind, device), device);
}

EXPORTED int omp_pause_resource_all(int kind)
{
    return after_pause(PASS_OR(0, omp_pause_resource_all, kind), INITIAL_DEVICE);
}
