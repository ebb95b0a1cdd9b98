#include "sched/core/interrupt.h"

#include "base/clock.h"
#include "sched/core/announce.h"
#include "sched/core/aside.h"
#include "sched/core/awaited.h"
#include "sched/core/dispatch.h"
#include "sched/core/hooks.h"
#include "sched/core/on_spare.h"
#include "sched/core/pinned.h"
#include "sched/core/taker.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"

bool member_wants_interrupt(struct member *member)
{
    uint64_t deadline = load_relaxed(&member->ready.next_deadline);
    return member_attends(member, ATTEND_INTERRUPT | ATTEND_SWAP) || (deadline && clock_now() >= deadline) ||
           load_relaxed(&member->ready.top) > load_relaxed(&member->runs);
}

bool interrupt_is_wanted(void)
{
    struct member *member = this_member();
    if (!member || load_relaxed(&member->is_idle))
        return false;
    return member_wants_interrupt(member) ||
           (member->context->section && sched_hooks.sections_want_interrupt(member->context)) ||
           (load_relaxed(&member->team->has_microthreads) && sched_hooks.nested_wants_interrupt(member));
}

bool interrupt_tolerates_tls(void)
{
    struct member *member = this_member();
    return member && (member->context->section || context_is_trusted(member));
}

static bool is_hold(enum refusal refusal)
{
    return refusal == REFUSAL_LOCK || refusal == REFUSAL_SECTION;
}

unsigned swap_patience(const struct member *member, const struct context *context)
{
    bool is_lesser = context->urgency < load_relaxed(&member->runs) && load_relaxed(&member->aside.user) != context;
    return is_lesser ? LOOKS_UNTIL_STALLED : LOOKS_UNTIL_STRANDED;
}

static bool may_swap_for(struct member *member, const struct context *context)
{
    if (!context_needs_own_thread(context) || !ready_is_stranded(context, swap_patience(member, context)) ||
        atomic_load(&context->is_on_thread))
        return false;
    if (member->context->urgency > context->urgency) // else the lesser one would give the member straight back
        aside_stop_keeping(member->context);
    struct taker taker = taker_of_own(member);
    return context_may_run_on(context, &taker);
}

static struct context *take_stranded(struct member *member)
{
    spinlock_take(&member->ready.lock);
    struct context *context = ready_after(member, NULL);
    while (context && !may_swap_for(member, context))
        context = ready_after(member, context);
    if (context)
        ready_take(context);
    spinlock_drop(&member->ready.lock);
    return context;
}

// The running task may be waiting for a context that only this thread can run, and can go on on a spare itself.
static bool swap(struct member *member)
{
    suspension_begin(member, SCOPE_URGENT, AT_SAFE_POINT);
    struct step step = {.context = take_stranded(member), .is_out_of_turn = true};
    if (!step.context) {
        suspension_end(member);
        return false;
    }
    bool is_more_urgent = member->context->urgency > step.context->urgency && context_is_movable(member->context);
    suspension_switch_ready(member, step, is_more_urgent ? READY_FOR_SPARE : READY_LAST, STOP_YIELD);
    return true;
}

// Returns whether the context was preempted.
static bool serve_urgent_work(struct member *member, enum refusal refusal, unsigned notes)
{
    publish_running(member);
    // If it is not, the request may have been for a context that another member cannot resume.
    if (!member_is_outranked(member, context_urgency(member->team, member->context, member->task)))
        return notes && refusal == NO_REFUSAL && load_relaxed(&member->team->prompt) &&
               step_aside(member, STOP_PREEMPTED, AT_SAFE_POINT);
    if (refusal == NO_REFUSAL && step_aside(member, STOP_PREEMPTED, AT_SAFE_POINT))
        return true;
    if (refusal == NO_REFUSAL && load_relaxed(&member->team->has_asked) && !context_reserve(member->worker))
        refusal = REFUSAL_NO_STACK;
    if (notes)
        report_refusal(refusal, member);
    if (notes & ATTEND_FORWARD)
        announce_to_others(member);
    if (is_hold(refusal)) {
        member_note(member, ATTEND_INTERRUPT);
        preempt_defer();
    }
    return false;
}

unsigned member_accept_interrupt(struct member *member)
{
    unsigned notes = member_take_notes(member, ATTEND_INTERRUPT | ATTEND_FORWARD);
    if (member_take_notes(member, ATTEND_DONATIONS))
        ready_rank_again(member);
    ready_expire(member);
    return notes;
}

void member_serve_interrupt(struct member *member)
{
    if (member_is_spare(member)) { // it is interrupted only to give its context back
        if (preempt_holds_now() & HOLD_ANY)
            preempt_defer();
        else if (member_take_notes(member, ATTEND_INTERRUPT) && atomic_load(&member->is_recalled))
            on_spare_leave(member, READY_FIRST);
        return;
    }

    enum refusal refusal = aside_refusal(member, AT_SAFE_POINT, NULL);
    unsigned notes = member_accept_interrupt(member);
    if (is_hold(refusal) && member_attends(member, ATTEND_SWAP))
        preempt_defer();
    else if (member_take_notes(member, ATTEND_SWAP) && refusal == NO_REFUSAL && swap(member))
        return;
    // A task that a poller let in keeps the thread until news of urgent work comes.
    if ((notes || !member->context->is_out_of_turn) && serve_urgent_work(member, refusal, notes))
        return;
    watch_while_busy(member, member->task->urgency);
}

void interrupt_at_safe_point(bool in_tls_code)
{
    struct member *member = this_member();
    if (!member || !member->task)
        return;
    if (member->context->section)
        member = sched_hooks.check_sections(member);
    if (in_tls_code && !context_is_trusted(member)) {
        if (member_wants_interrupt(member))
            preempt_alarm(clock_now() + LONGEST_RETRY);
        return;
    }
    if (member->is_forked)
        return;
    if (load_relaxed(&member->team->has_microthreads))
        sched_hooks.nested_at_safe_point(member);
    member_serve_interrupt(this_member());
}
