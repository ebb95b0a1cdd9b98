// Barriers and cancellation. libgomp learns of neither.
#include "sched/team/barrier.h"

#include "loader/runtime.h"
#include "sched/task/join.h"
#include "sched/task/spawn.h"
#include "sched/team/workshare.h"

enum { CANCEL_PARALLEL = 1, CANCEL_LOOP = 2, CANCEL_SECTIONS = 4, CANCEL_TASKGROUP = 8 };

EXPORTED void GOMP_barrier(void)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_barrier)();
    barrier_wait(member, SYNC_OTHER_BARRIER);
}

EXPORTED bool GOMP_barrier_cancel(void)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_barrier_cancel)();
    return barrier_wait(member, SYNC_OTHER_BARRIER);
}

static enum ompt_sync barrier_kind(int kind)
{
    enum { AFTER_WORKSHARE = 1, EXPLICIT };
    return kind == EXPLICIT          ? SYNC_EXPLICIT_BARRIER
           : kind == AFTER_WORKSHARE ? SYNC_WORKSHARE_BARRIER
                                     : SYNC_OTHER_BARRIER;
}

// From GCC 17, which tells tools what kind of barrier it is.
EXPORTED void GOMP_barrier_ext(int kind)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_barrier_ext)(kind);
    barrier_wait(member, barrier_kind(kind));
}

EXPORTED bool GOMP_barrier_cancel_ext(int kind)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_barrier_cancel_ext)(kind);
    return barrier_wait(member, barrier_kind(kind));
}

static bool is_cancelled(const struct member *member, int construct)
{
    if (construct & (CANCEL_LOOP | CANCEL_SECTIONS))
        return workshare_is_cancelled(member);
    if (construct & CANCEL_TASKGROUP)
        return task_is_cancelled(member, member->task);
    return atomic_load(&member->team->cancelled);
}

static void tell_tool(int construct, int event)
{
    if (unlikely(has_tool))
        tool_cancel(event | (construct == CANCEL_LOOP        ? CANCELS_LOOP
                             : construct == CANCEL_SECTIONS  ? CANCELS_SECTIONS
                             : construct == CANCEL_TASKGROUP ? CANCELS_TASKGROUP
                                                             : CANCELS_PARALLEL));
}

static bool finds_cancelled(const struct member *member, int construct)
{
    if (!is_cancelled(member, construct))
        return false;
    tell_tool(construct, CANCEL_DETECTED);
    return true;
}

static void cancel_taskgroup(struct taskgroup *group)
{
    if (group && group->is_implied && group->outer)
        group = group->outer;
    if (group)
        atomic_store(&group->cancelled, true);
}

EXPORTED bool GOMP_cancellation_point(int construct)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_cancellation_point)(construct);
    return libgomp.cancellation && finds_cancelled(member, construct);
}

// `condition` is the value of the if clause.
EXPORTED bool GOMP_cancel(int construct, bool condition)
{
    struct member *member = current_member();
    if (unlikely(!member))
        return PASS(GOMP_cancel)(construct, condition);
    if (!libgomp.cancellation)
        return false;
    if (!condition)
        return finds_cancelled(member, construct);
    tell_tool(construct, CANCEL_ACTIVATED);
    if (construct & (CANCEL_LOOP | CANCEL_SECTIONS))
        workshare_cancel(member);
    else if (construct & CANCEL_TASKGROUP)
        cancel_taskgroup(member->task->group);
    else
        team_cancel(member->team);
    return true;
}
