#include "sched/core/dispatch.h"

#include "base/message.h"
#include "preempt/preempt.h"
#include "sched/core/announce.h"
#include "sched/core/idle.h"
#include "sched/core/kin.h"
#include "sched/core/rescue.h"
#include "sched/core/run.h"
#include "sched/core/worker.h"
#include "sched/task/section.h"

#include <limits.h>

static struct step next_step(struct member *member)
{
    member_take_notes(member, ATTEND_INTERRUPT);
    struct step step = pick_step(member, 0, SEARCH_QUICK);
    return is_step(step) ? step : idle_until_step(member);
}

// While the member has suspended contexts, something must come back to them even if what runs next never stops.
static void watch_suspended(struct member *member, struct step step)
{
    if (likely(load_relaxed(&member->ready.suspended) == (step.context && step.context->is_counted)))
        return;
    ASSERT(is_step(step));
    rescue_watch(member, step.context ? step.context->urgency : step.task->urgency);
}

static struct member *take_step(struct member *member, struct step step)
{
    watch_suspended(member, step);
    if (step.context && unlikely(step.is_out_of_turn))
        rescue_begin_slice(member, step.context);
    struct context *to = step.context ? step.context : context_for_task(member, step.task);
    to->is_out_of_turn = step.is_out_of_turn;
    return to == member->context ? member : context_switch(member, to);
}

void dispatch(struct member *member)
{
    for (;;) {
        struct context *context = member->context;
        member = task_run_at_base(member, context->base);
        context->base = NULL;
        rescue_end_slice(member);
        context->is_out_of_turn = false;
        // The heartbeat that rescues suspended contexts is on already, unless a safe point found none.
        if ((member->worker->has_heartbeat || !load_relaxed(&member->ready.suspended)) &&
            (context->base = pick_plain_task(member)))
            continue;
        idle_renew_spins(member);
        struct step step = next_step(member);
        if (step.task) {
            watch_suspended(member, step);
            context->base = step.task;
        } else {
            settle_owed_children(member);
            member = take_step(member, step);
        }
    }
}

void suspension_begin(struct member *member, enum wait_scope scope, bool is_at_safe_point)
{
    struct context *context = member->context;
    settle_owed_children(member);
    anchor_drop(member, scope, is_at_safe_point);
    if (context->holds & HOLD_LOCKS)
        task_add_flags(member->task, TASK_WAITS_WITH_LOCK);
    context->stuck_slices = context->keeps_stuck_time ? context->stuck_slices + 1 : 0;
    if (!context->keeps_stuck_time)
        context->stuck_since = 0;
    context->keeps_stuck_time = false;
    context->is_counted = scope != SCOPE_TEAM;
    if (context->is_counted)
        atomic_fetch_add(&member->ready.suspended, 1);
}

void suspension_call_off(struct member *member)
{
    struct context *context = member->context;
    anchor_lift(member, context);
    task_remove_flags(member->task, TASK_WAITS_WITH_LOCK);
    if (context->is_counted)
        atomic_fetch_sub(&member->ready.suspended, 1);
}

static void trace_stop(struct member *member, enum stop_cause cause)
{
    if (unlikely(tracing))
        trace_task_stopped(member->worker->recorder, trace_of(member->task), cause);
}

static struct member *leave(struct member *member, struct step step)
{
    rescue_end_slice(member);
    // The member must not idle on the stack of a context that may have to be adopted; the anchor's will do.
    if (!is_step(step) && member->context->is_unbound && !anchor_allows_context(member, member->context))
        context_wake(member->anchor);
    member = take_step(member, is_step(step) ? step : next_step(member));
    suspension_call_off(member);
    publish_running(member);
    if (unlikely(tracing))
        trace_task_resumed(member->worker->recorder, trace_of(member->task));
    sections_resume(member);
    recheck_rank(member);
    return member;
}

struct member *suspension_switch(struct member *member, struct step step, enum stop_cause cause)
{
    trace_stop(member, cause);
    return leave(member, step);
}

struct member *suspension_switch_ready(struct member *member, struct step step, enum ready_place place,
                                       enum stop_cause cause)
{
    trace_stop(member, cause);
    ready_add_running(member, place);
    if (member->context->is_migratable && atomic_load(&member->team->sleepers) > 0)
        idle_wake_one(member->team, member->number);
    return leave(member, step);
}

void yield_to_neglected(struct member *member)
{
    suspension_begin(member, SCOPE_NOTHING, true);
    struct step step = pick_neglected_step(member);
    if (is_step(step))
        suspension_switch_ready(member, step, READY_LAST, STOP_YIELD);
    else
        suspension_call_off(member);
}

bool step_aside(struct member *member, enum stop_cause cause, bool is_at_safe_point)
{
    int urgency = context_urgency(member->team, member->context, member->task);
    if (urgency == INT_MAX)
        return false;
    suspension_begin(member, SCOPE_DESCENDANTS, is_at_safe_point);
    struct step step = pick_step(member, urgency + 1, is_at_safe_point ? SEARCH_THOROUGH : SEARCH_QUICK);
    if (!is_step(step)) {
        suspension_call_off(member);
        return false;
    }
    if (cause == STOP_PREEMPTED)
        promote_running(member);
    suspension_switch_ready(member, step, READY_FIRST, cause);
    return true;
}
