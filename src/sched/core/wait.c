#include "sched/core/wait.h"

#include "base/clock.h"
#include "preempt/preempt.h"
#include "sched/core/announce.h"
#include "sched/core/aside.h"
#include "sched/core/awaited.h"
#include "sched/core/dispatch.h"
#include "sched/core/hooks.h"
#include "sched/core/run.h"
#include "sched/core/upper.h"
#include "sched/core/worker.h"

static bool has_ended(struct wait *wait)
{
    return wait->is_over(wait) || (wait->deadline && clock_now() >= wait->deadline);
}

struct tied_only {
    struct task_filter filter;
    const struct task_filter *needed;
};

static bool is_needed_and_tied(const struct task_filter *filter, const struct task *task)
{
    const struct task_filter *needed = ((const struct tied_only *)filter)->needed;
    return !task_gives_way(task) && needed->accepts(needed, task);
}

static struct task *take_needed(struct member *member, struct wait *wait, int least)
{
    bool is_spare = member_is_spare(member);
    bool has_no_stack = is_spare || !load_relaxed(&member->team->has_asked) ||
                        (!member->worker->free_contexts && tasks_in_sight(member) && !context_reserve(member->worker));
    member->is_short_of_stacks = has_no_stack;
    // An untied task could not give way without the tied one below it.
    bool keeps_thread = !(task_flags(member->task) & TASK_IMPLICIT) && !task_gives_way(member->task);
    struct tied_only tied = {{is_needed_and_tied}, wait->needed};
    const struct task_filter *filter =
        !has_no_stack && (keeps_thread || wait->needs_only_some) ? &tied.filter : wait->needed;
    // An urgent waiter fetches its tasks from wherever thieves have queued them.
    return pick_needed_task(member, filter, least,
                            is_spare || member->task->urgency > 0 ? SEARCH_THOROUGH : SEARCH_QUICK);
}

void task_run_awaited(struct member *member, struct task *task)
{
    if (!(task_flags(member->task) & TASK_IMPLICIT)) {
        task_run_inline(member, task);
        return;
    }
    if (unlikely(tracing))
        trace_task_stopped(member->worker->recorder, trace_of(member->task), STOP_INLINE);
    suspension_begin(member, SCOPE_JOIN, AT_SAFE_POINT);
    upper_run(member, task);
}

// Runs one task that the waiter needs, or more urgent work. False if there was neither.
static bool help(struct member *member, struct wait *wait)
{
    struct member *holder = NULL;
    int urgency = member->task->urgency;
    // Adding up its donations takes a walk, which is wasted unless something outranks it without them.
    if (load_relaxed(&member->team->ceiling) > urgency || load_relaxed(&member->ready.top) > urgency)
        urgency = context_urgency(member->team, member->context, member->task);
    int top = load_relaxed(&member->team->ceiling) > urgency ? team_top_priority(member->team, member, &holder) : 0;
    struct task *task = top > urgency ? take_needed(member, wait, top) : NULL;
    if (!task && (top > urgency || load_relaxed(&member->ready.top) > urgency) &&
        step_aside(member, STOP_YIELD, AT_CALL))
        return true;
    if (!task)
        task = take_needed(member, wait, 0);
    if (task)
        task_run_awaited(member, task);
    return task != NULL;
}

void wait_once(struct member *member, struct wait *wait, struct context *first)
{
    struct context *context = member->context;
    context->wait = wait;
    suspension_begin(member, wait->scope, AT_CALL);
    if (wait->floor > context->limit.urgency)
        context->limit.urgency = wait->floor;
    if (wait->deadline)
        ready_add_sleeper(context, wait->deadline);
    // Against the waker, who ends the wait and then reads the state: it sees us waiting, or we see the wait over.
    context_change_state(context, CONTEXT_RUNNING, CONTEXT_WAITING);
    if (wait->enlist)
        wait->enlist(wait, context);
    // Another thread may have expired the deadline before the context counted as waiting.
    if (has_ended(wait)) {
        if (!first) {
            ready_withdraw(context);
            suspension_end(member);
            return;
        }
        context_wake(context);
    }
    int urgency = wait->needed || wait->cause == STOP_LOCK ? context_urgency(member->team, context, member->task) : 0;
    struct team *team = member->team;
    bool is_at_lock = urgency && wait->cause == STOP_LOCK;
    if (urgency)
        atomic_fetch_add(&team->donations, 1);
    if (is_at_lock) {
        atomic_fetch_add(&team->lock_waiters, 1);
        if (urgency > load_relaxed(&team->lock_demand))
            store_relaxed(&team->lock_demand, urgency);
    }
    if (urgency)
        announce_donation(member, urgency);

    suspension_switch(member, (struct step){.context = first}, wait->cause);

    if (is_at_lock && atomic_fetch_sub(&team->lock_waiters, 1) == 1)
        store_relaxed(&team->lock_demand, 0);
    if (urgency)
        atomic_fetch_sub(&team->donations, 1);
}

// Apart, so that a wait which is over at once pays nothing for the note.
NEVER_INLINE static void wait_in_earnest(struct wait *wait)
{
    struct wait_note note;
    struct context *context = wait_note_begin(&note, this_member(), wait, NULL);
    do {
        struct member *member = this_member();
        if (wait->needed && load_relaxed(&member->team->has_tasks) && help(member, wait))
            continue;
        member->spin = spin_begin();
        // An urgent waiter must donate its priority before it idles.
        // A lock's waiter has spun already, and no unlock can end its wait before it has enlisted.
        // The monitor would take a creator that spins at its bound for a task that computes, and never raise the bound.
        bool may_spin = !member->task->urgency && !member_is_spare(member) && !scope_is_call(wait->scope) &&
                        wait->scope != SCOPE_LOCK && !(wait->deadline && load_relaxed(&member->team->has_asked));
        if (may_spin)
            trace_waiting(member, wait->cause);
        if (may_spin && idle_spin_for(member, wait))
            continue;
        if (likely(!load_relaxed(&member->team->has_microthreads)) || !sched_hooks.switch_while_waiting(member, wait))
            wait_once(member, wait, NULL);
    } while (!has_ended(wait));
    wait_note_end(&note, context);
    trace_wait_over();
}

void wait_until(struct wait *wait)
{
    if (has_ended(wait))
        trace_wait_over();
    else
        wait_in_earnest(wait);
}
