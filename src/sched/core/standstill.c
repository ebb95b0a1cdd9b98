#include "sched/core/standstill.h"

#include "sched/core/announce.h"
#include "sched/core/awaited.h"
#include "sched/core/dispatch.h"
#include "sched/core/interrupt.h"
#include "sched/core/run.h"
#include "sched/core/taker.h"
#include "sched/core/watch.h"

static bool may_stand_still(struct member *member)
{
    // The interrupt may be for a recall, a section's check or a nested team, and those need a safe point.
    if (member_is_spare(member) || member->context->section || member->team->is_micro || member->worker->borrower)
        return false;
    if (!load_relaxed(&member->team->has_asked) || member->is_forked || member->context->is_out_of_turn)
        return false;
    // A constructor could not leave the thread to wait for the member's number, and its holder might need the loader.
    if (member->context->has_called_loader)
        return false;
    // A program without unwind tables never comes to a safe point, so work that needed this thread would never get it.
    if (preempt_body_is_opaque(member->task->body))
        return false;
    return aside_refusal(member, AT_SAFE_POINT, NULL) == NO_REFUSAL;
}

static struct context *send_ready_context(struct member *member, int least)
{
    spinlock_take(&member->ready.lock);
    struct context *context = ready_after(member, NULL);
    while (context && (context->urgency < least || context->wants_full_weight || load_relaxed(&context->spare) ||
                       !context_may_run_on(context, &(struct taker){0})))
        context = ready_after(member, context);
    if (context)
        ready_take(context);
    spinlock_drop(&member->ready.lock);
    if (context) {
        ready_add(context, READY_FOR_SPARE);
        monitor_look_now();
    }
    return context;
}

// The running context is never listed, so no other thread can take it while this one is on the new task's stack.
static struct context *send_new_task(struct member *member, int least)
{
    struct task *task = context_reserve(member->worker) ? pick_urgent_task(member, least) : NULL;
    if (!task)
        return NULL;
    struct context *running = member->context, *urgent = context_for_task(member, task);
    settle_owed_children(member);
    running->task = member->task;
    running->holds = 0;
    urgent->passes_back_to = running;
    if (unlikely(tracing))
        trace_task_stopped(member->worker->recorder, trace_of(member->task), STOP_PREEMPTED);
    promote_running(member);
    take_step(member, (struct step){.context = urgent});
    return urgent;
}

struct member *standstill_start_elsewhere(struct member *member)
{
    struct task *task = member->task;
    struct step back = {.context = member->context->passes_back_to};
    member->context->passes_back_to = NULL;
    task_add_flags(task, TASK_EXAMINED); // it has done nothing yet, so it can move even if it is bound from its start
    suspension_begin(member, SCOPE_URGENT, AT_SAFE_POINT);
    member = suspension_switch_ready(member, back, READY_FOR_SPARE, STOP_YIELD);
    task_remove_flags(task, TASK_EXAMINED);
    return member;
}

// The record may have gone to other work since, which costs no more than the rest of the standstill.
static bool has_use_for_processor(const struct member *member, const struct context *context)
{
    return __atomic_load_n(&context->is_aside, __ATOMIC_RELAXED) && load_relaxed(&context->member) == member &&
           load_relaxed(&context->state) != CONTEXT_WAITING && !load_relaxed(&context->need);
}

static void stand_still(struct member *member, const struct context *urgent, uint64_t end)
{
    publish_borrower(member, __atomic_load_n(&urgent->urgency, __ATOMIC_RELAXED));
    for (uint64_t now; (now = clock_now()) < end;) {
        idle_prepare_to_doze(member); // against on_spare_end: it wakes us, or we see that the context has left
        if (!has_use_for_processor(member, urgent) || member_attends(member, ATTEND_INTERRUPT))
            break;
        worker_sleep(member->worker, earlier_of(end, now + DEAF_PERIOD));
    }
    idle_wake(member);
}

void standstill_serve_interrupt(void)
{
    struct member *member = this_member();
    if (!member || !member->task || !may_stand_still(member))
        return;
    uint64_t end = clock_now() + LONGEST_STANDSTILL;
    for (;;) {
        unsigned notes = member_accept_interrupt(member);
        publish_running(member);
        int urgency = context_urgency(member->team, member->context, member->task);
        if (!member_is_outranked(member, urgency))
            break;
        const struct context *urgent = send_ready_context(member, urgency + 1);
        if (!urgent)
            urgent = send_new_task(member, urgency + 1);
        // What it was chosen for may still be queued, or have come back for a member's own thread.
        if ((notes & ATTEND_FORWARD) || load_relaxed(&member->ready.top) > urgency)
            announce_to_others(member);
        if (!urgent)
            break;
        stand_still(member, urgent, end);
        if (clock_now() >= end) {
            publish_running(member);
            recheck_rank(member);
            break;
        }
    }
    watch_while_busy(member, member->task->urgency);
    trace_wait_over();
}
