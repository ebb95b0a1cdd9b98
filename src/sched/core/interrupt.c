#include "sched/core/interrupt.h"

#include "base/clock.h"
#include "sched/core/announce.h"
#include "sched/core/dispatch.h"
#include "sched/core/kin.h"
#include "sched/core/rescue.h"
#include "sched/core/worker.h"
#include "sched/nested/balance.h"
#include "sched/nested/nested.h"
#include "sched/task/section.h"

// Starting the heartbeat would delay the next urgent task by several microseconds.
#define HEARTBEAT_AFTER_PREEMPTION (250 * MILLISECOND)

static bool has_passed(uint64_t deadline)
{
    return deadline && clock_now() >= deadline;
}

// Members on micro-threads share the heartbeat with others, and leave it to the thread's own member to stop it.
static bool has_needless_heartbeat(struct member *member)
{
    return member->worker->has_heartbeat && !load_relaxed(&member->ready.suspended) && !member->team->is_micro &&
           clock_now() >= member->worker->keeps_heartbeat_until;
}

bool member_wants_interrupt(struct member *member)
{
    struct ready_list *ready = &member->ready;
    return member_attends(member, ATTEND_INTERRUPT) || member->slice_end || load_relaxed(&ready->count) ||
           has_passed(load_relaxed(&ready->next_deadline)) || has_needless_heartbeat(member);
}

static bool is_wanted(void)
{
    struct member *member = this_member();
    struct host *host = this_host();
    if (host && slice_is_wanted(host))
        return true;
    return member && !load_relaxed(&member->is_idle) &&
           (member_wants_interrupt(member) || sections_want_interrupt(member->context) ||
            nested_outer_is_wanted(member));
}

static bool tolerates_tls(void)
{
    struct member *member = this_member();
    return member && (member->context->section || context_is_trusted(member));
}

static bool is_hold(enum refusal refusal)
{
    return refusal == REFUSAL_LOCK || refusal == REFUSAL_SECTION;
}

// Urgent work waits for the end of a slice, which is brief.
static void during_slice(struct member *member, enum refusal refusal)
{
    if (!has_passed(member->slice_end)) {
        preempt_alarm(member->slice_end);
    } else if (is_hold(refusal)) {
        preempt_defer();
        rescue_while_running(member);
    } else if (refusal != NO_REFUSAL) {
        rescue_end_slice(member); // it has become bound, in its own right
    } else {
        member->cut_short = member_attends(member, ATTEND_GUEST) ? member->context : NULL;
        suspension_begin(member, SCOPE_NOTHING, true);
        suspension_switch_ready(member, (struct step){0}, READY_LAST, STOP_YIELD);
    }
}

// Returns whether the context was preempted.
static bool serve_urgent_work(struct member *member, enum refusal refusal, unsigned notes)
{
    publish_running(member);
    if (!member_is_outranked(member, context_urgency(member->team, member->context, member->task)))
        return false;
    member->worker->keeps_heartbeat_until = clock_now() + HEARTBEAT_AFTER_PREEMPTION;
    if (refusal == NO_REFUSAL && step_aside(member, STOP_PREEMPTED, true))
        return true;
    if (refusal == NO_REFUSAL && !context_reserve(member->worker))
        refusal = REFUSAL_NO_STACK;
    const struct task *bound = topmost_bound_task(member);
    if (notes)
        report_refusal(refusal, bound ? bound->body : NULL);
    if (notes & ATTEND_FORWARD)
        announce_to_others(member);
    if (is_hold(refusal)) {
        member_note(member, ATTEND_INTERRUPT);
        preempt_defer();
    }
    return false;
}

void member_serve_interrupt(struct member *member)
{
    nested_serve_outer(member);
    if (has_needless_heartbeat(member))
        rescue_stop_watching(member->worker);
    enum refusal refusal = context_refusal(member);
    if (member->slice_end) {
        during_slice(member, refusal);
        return;
    }
    unsigned notes = member_take_notes(member, ATTEND_INTERRUPT | ATTEND_FORWARD);
    if (member_take_notes(member, ATTEND_LOANS))
        ready_rank_again(member);
    ready_expire(member);
    // A task that a poller let in keeps the thread until the poller's slice is due, or news of urgent work comes.
    if ((notes || !member->context->is_out_of_turn) && serve_urgent_work(member, refusal, notes))
        return;
    if (load_relaxed(&member->ready.suspended))
        rescue_watch(member, member->task->urgency);
    rescue_while_running(member);
}

static void at_safe_point(bool in_tls_code)
{
    struct member *member = this_member();
    if (!member || !member->task)
        return;
    if (member->context->section)
        member = sections_check(member);
    if (in_tls_code && !context_is_trusted(member)) {
        if (member_wants_interrupt(member))
            preempt_alarm(clock_now() + MILLISECOND);
        return;
    }
    if (member->is_forked)
        return;
    slice_at_safe_point(member->worker->host);
    member_serve_interrupt(member);
}

const struct preempt_hooks interrupt_hooks = {
    is_wanted, at_safe_point, tolerates_tls, outranked_body, pass_request_on_from_hook, watch_is_needed, watch_begin};
