#include "sched/core/wait.h"

#include "base/clock.h"
#include "preempt/preempt.h"
#include "sched/core/announce.h"
#include "sched/core/dispatch.h"
#include "sched/core/kin.h"
#include "sched/core/run.h"
#include "sched/core/worker.h"

static bool has_ended(struct wait *wait)
{
    return wait->is_over(wait) || (wait->deadline && clock_now() >= wait->deadline);
}

void give_way_to_urgent(struct member *member)
{
    member_take_notes(member, ATTEND_INTERRUPT);
    publish_running(member);
    if (!member->slice_end && member_is_outranked(member, load_relaxed(&member->runs)))
        step_aside(member, STOP_YIELD, false);
    pass_request_on(this_member());
}

static struct task *take_needed(struct member *member, struct wait *wait, int least)
{
    bool is_short_of_stacks =
        !member->worker->free_contexts && tasks_in_sight(member) && !context_reserve(member->worker);
    member->is_short_of_stacks = is_short_of_stacks;
    // Nothing can suspend what runs on an implicit task's stack.
    if (!is_short_of_stacks && (wait->inlines_only_without_stack || (task_flags(member->task) & TASK_IMPLICIT)))
        return NULL;
    // An urgent waiter fetches its tasks from wherever thieves have queued them.
    bool is_thorough = is_short_of_stacks || member->task->urgency > 0;
    return pick_needed_task(member, wait->needed, least, is_thorough ? SEARCH_THOROUGH : SEARCH_QUICK);
}

// Runs one task that the waiter needs, or more urgent work. False if there was neither.
static bool help(struct member *member, struct wait *wait)
{
    struct member *holder = NULL;
    int urgency = member->task->urgency;
    // Adding up its loans takes a walk, which is wasted unless something outranks it without them.
    if (load_relaxed(&member->team->ceiling) > urgency || load_relaxed(&member->ready.top) > urgency)
        urgency = context_urgency(member->team, member->context, member->task);
    int top = load_relaxed(&member->team->ceiling) > urgency ? team_top_priority(member->team, member, &holder) : 0;
    struct task *task = top > urgency ? take_needed(member, wait, top) : NULL;
    if (!task && wait->scope == SCOPE_DESCENDANTS && !member->slice_end &&
        (top > urgency || load_relaxed(&member->ready.top) > urgency) && step_aside(member, STOP_YIELD, false))
        return true;
    if (!task)
        task = take_needed(member, wait, 0);
    if (task)
        task_run_inline(member, task);
    return task != NULL;
}

static void begin_loan(struct member *member, const struct wait *wait, int urgency)
{
    struct team *team = member->team;
    atomic_fetch_add(&team->loans, 1);
    if (wait->cause == STOP_LOCK) {
        atomic_fetch_add(&team->lock_waiters, 1);
        if (urgency > load_relaxed(&team->lock_demand))
            store_relaxed(&team->lock_demand, urgency);
    }
    announce_loan(member, urgency);
}

static void end_loan(struct team *team, const struct wait *wait)
{
    if (wait->cause == STOP_LOCK && atomic_fetch_sub(&team->lock_waiters, 1) == 1)
        store_relaxed(&team->lock_demand, 0);
    atomic_fetch_sub(&team->loans, 1);
}

// Returns false if the wait turned out to be over, and no waker has claimed the context.
static bool park(struct member *member, struct wait *wait)
{
    struct context *context = member->context;
    // Against the waker, who ends the wait and then reads the state: it sees us waiting, or we see the wait over.
    atomic_store(&context->state, CONTEXT_WAITING);
    if (wait->enlist)
        wait->enlist(wait, context);
    unsigned expected = CONTEXT_WAITING;
    return !wait->is_over(wait) || !atomic_compare_exchange_strong(&context->state, &expected, CONTEXT_RUNNING);
}

static void suspend(struct member *member, struct wait *wait)
{
    struct context *context = member->context;
    suspension_begin(member, wait->scope, false);
    if (wait->deadline)
        ready_add_sleeper(member, context, wait->deadline);
    if (!park(member, wait)) {
        if (wait->deadline)
            ready_remove_sleeper(member, context);
        suspension_call_off(member);
        return;
    }
    // An idle member may have expired the deadline before the context counted as waiting.
    if (wait->deadline && clock_now() >= wait->deadline)
        context_wake(context);
    int urgency = wait->needed || wait->cause == STOP_LOCK ? context_urgency(member->team, context, member->task) : 0;
    if (urgency)
        begin_loan(member, wait, urgency);
    member = suspension_switch(member, (struct step){0}, wait->cause);
    if (urgency)
        end_loan(member->team, wait);
}

static bool spin(struct member *member, struct wait *wait)
{
    trace_waiting(member, wait->cause);
    return idle_spin_for(member, wait);
}

void wait_until(struct wait *wait)
{
    while (!has_ended(wait)) {
        struct member *member = this_member();
        if (wait->needed && load_relaxed(&member->team->has_tasks) && help(member, wait))
            continue;
        idle_renew_spins(member);
        // An urgent waiter must lend its priority before it idles, and a guest must not hold up its host.
        // A lock's waiter has spun already, and no unlock can end its wait before it has enlisted.
        bool may_spin =
            !member->task->urgency && !member->slice_end && wait->cause != STOP_SLEEP && wait->cause != STOP_LOCK;
        if (!may_spin || !spin(member, wait))
            suspend(member, wait);
    }
    trace_wait_over();
}
