#include "sched/core/run.h"

#include "base/clock.h"
#include "base/options.h"
#include "base/timing.h"
#include "preempt/preempt.h"
#include "sched/core/announce.h"
#include "sched/core/aside.h"
#include "sched/core/awaited.h"
#include "sched/core/blame.h"
#include "sched/core/dispatch.h"
#include "sched/core/hooks.h"
#include "sched/core/on_spare.h"
#include "sched/core/pinned.h"
#include "sched/core/standstill.h"

#include <stdlib.h>

enum { MOST_OWED = 32 };

void task_free(struct worker *worker, struct task *task)
{
    unsigned flags = task_flags(task);
    if (flags & TASK_HAS_TABLE)
        sched_hooks.free_dependences(worker, task);
    if (unlikely(flags & TASK_KEPT))
        return;
    if (!task->size_class)
        free(task);
    else
        pool_put(&worker->pool, task->size_class, task);
}

void task_return_credit(struct task *task)
{
    if (task->credit)
        atomic_fetch_sub(&task->balance, task->credit * BALANCE_BOTH);
    task->credit = 0;
}

// Frees a record without references. The caller drops the one that it held to its parent's.
static void release(struct worker *worker, struct task *task)
{
    if (unlikely(tracing))
        trace_task_released(trace_of(task), trace_of(task->parent));
    if (task_flags(task) & TASK_IN_GROUP) {
        struct context *owner = task->group->context; // the group may be gone after the next line
        if (atomic_fetch_sub(&task->group->open, 1) == 1)
            context_wake(owner);
    }
    task_free(worker, task);
}

// Takes from a task's balance, wakes it if it may be waiting for that, and releases the records that are left unused.
static void settle(struct worker *worker, struct task *task, uint64_t amount)
{
    for (;;) {
        prefetch_for_write(&task->balance);
        struct context *context = task->context; // the task may be gone after the next line
        uint64_t left = atomic_fetch_sub(&task->balance, amount) - amount;
        if (left) {
            if (left == BALANCE_REFERENCE || ((uint32_t)amount && !(uint32_t)left))
                context_wake(context);
            return;
        }
        struct task *parent = task->parent;
        release(worker, task);
        amount = BALANCE_REFERENCE;
        task = parent;
    }
}

void settle_owed_children_now(struct member *member)
{
    uint64_t amount = member->owed_children * BALANCE_BOTH;
    member->owed_children = 0;
    if (unlikely(tracing)) {
        trace_children_ended(trace_of(member->owed_parent), member->owed_path);
        member->owed_path = 0;
    }
    settle(member->worker, member->owed_parent, amount);
}

static void owe(struct member *member, struct task *parent)
{
    if (member->owed_parent != parent || member->owed_children == MOST_OWED)
        settle_owed_children(member);
    member->owed_parent = parent;
    member->owed_children++;
}

// A parent that is owed children cannot pass a wait for them, so this one's path can go along with that debt.
static void trace_end_of_child(struct member *member, struct task *task)
{
    uint64_t path = load_relaxed(&trace_of(task)->path);
    if (!member || !member->owed_children || member->owed_parent != task->parent || (task_flags(task) & TASK_IN_GROUP))
        trace_children_ended(trace_of(task->parent), path);
    else if (path > member->owed_path)
        member->owed_path = path;
}

// One time in 64, in no pattern that a program's tasks could fall in with.
static bool is_time_to_shorten(struct worker *worker)
{
    worker->shortening_phase += UINT32_C(0x9e3779b9);
    return worker->shortening_phase < UINT32_MAX / 64;
}

// The task's own reference goes last, since it keeps the parent's record.
static void leave_descendants(struct worker *worker, struct task *task)
{
    task_add_flags(task, TASK_COMPLETE);
    settle(worker, task->parent, BALANCE_CHILD);
    struct task *old_parent = task_is_deep(task) && is_time_to_shorten(worker) ? ancestry_shorten(task) : NULL;
    if (old_parent)
        settle(worker, old_parent, BALANCE_REFERENCE);
    task_return_credit(task);
    settle(worker, task, BALANCE_REFERENCE);
}

// A parent that can be set aside must hear at once, while the member that ended its wait is still free to resume it.
static bool may_owe(const struct member *member, const struct task *task)
{
    return !member->task && !member_is_spare(member) && (task->depth == 1 || !load_relaxed(&member->team->has_asked));
}

void task_complete(struct team *team, struct member *member, struct task *task)
{
    if (member) // for the monitor, which only asks whether it has changed
        store_relaxed(&member->principal->completions, load_relaxed(&member->principal->completions) + 1);
    struct worker *worker = member ? member->worker : this_worker();
    struct task *parent = task->parent;
    if (unlikely(tracing))
        trace_end_of_child(member, task);
    if (task_flags(task) & TASK_DEPENDS)
        sched_hooks.release_dependences(team, member, task);
    if (task_has_descendants(task)) {
        leave_descendants(worker, task);
        return;
    }
    bool is_above_parent = member && member->task == parent;
    bool owes = member && !is_above_parent && may_owe(member, task);
    release(worker, task);
    if (is_above_parent)
        parent->credit++;
    else if (owes)
        owe(member, parent);
    else
        settle(worker, parent, BALANCE_BOTH);
}

static void observe_end(struct member *member, struct task *task)
{
    trace_task_finished(member->worker->recorder, trace_of(task));
    if (!has_tool)
        return;
    if (task_flags(task) & TASK_DEPENDS)
        sched_hooks.show_successors(task);
    tool_task_ended(tool_of(task));
}

static void end(struct member *member, struct task *task)
{
    if (unlikely(tracing))
        observe_end(member, task);
    if (task_flags(task) & TASK_BOUND)
        member->context->bound_tasks--;
    member->task = task->below;
    if (task_flags(task) & TASK_DETACHED) {
        task->team = member->team;
        if (atomic_fetch_sub(&task->unfinished_parts, PART_BODY) != PART_BODY)
            return;
    }
    task_complete(member->team, member, task);
}

void recheck_rank(struct member *member)
{
    pass_request_on(member);
    if (unlikely(load_relaxed(&member->team->has_microthreads)) && load_relaxed(&member->run_queue.invited_rank))
        preempt_alarm(clock_now() + LIBRARY_EXIT_TIME);
    int urgency = load_relaxed(&member->runs);
    if (likely(atomic_load(&member->team->ceiling) <= urgency && atomic_load(&member->ready.top) <= urgency))
        return;
    if (member->context->is_out_of_turn || member->context->bound_tasks || member_is_spare(member) ||
        !load_relaxed(&member->team->has_asked) || !member_is_outranked(member, urgency))
        return;
    member_note(member, ATTEND_INTERRUPT);
    preempt_alarm(clock_now() + LIBRARY_EXIT_TIME);
}

// The body, which was to arrange for any event, will not run. If the event has yet to come, the record stays for it.
static void discard(struct task *task)
{
    if (unlikely(has_tool))
        tool_of(task)->is_discarded = true;
    if ((task_flags(task) & TASK_DETACHED) &&
        atomic_fetch_and(&task->unfinished_parts, ~(unsigned)PART_EVENT) & PART_EVENT)
        task_add_flags(task, TASK_KEPT);
}

ALWAYS_INLINE void observe_start(struct member *member, struct task *task)
{
    if (likely(!tracing))
        return;
    trace_task_started(member->worker->recorder, trace_of(task));
    blame_from_start(member, task);
    if (has_tool)
        tool_task_started(tool_of(task), task->below);
}

static struct member *run_body(struct member *member, struct task *task)
{
    if (task_flags(task) & TASK_DEPENDS)
        sched_hooks.prefetch_dependences(task);
    bool is_discarded = member_attends(member, ATTEND_CANCELLATION) && !(task_flags(task) & TASK_CONSTRUCTED) &&
                        task_is_cancelled(member, task);
    if (!is_discarded)
        task_call(task->data, task->body);
    else
        discard(task);
    return this_member();
}

// A task that is bound from its start needs its member before it has done anything, while it can still be set aside.
static struct member *claim_if_bound(struct member *member, struct task *task)
{
    if (likely(!member_is_shared(member)) || task_refusal_from_start(task) == NO_REFUSAL)
        return member;
    examine_tasks_below(member);
    task_add_flags(task, TASK_EXAMINED);
    member = claim(member, NEEDS_THREAD);
    task_remove_flags(task, TASK_EXAMINED);
    examine_running_tasks(member);
    return member;
}

static void reset_for_new_task(struct context *context)
{
    context->gang_requests = context->polls = context->preemptions = 0;
    context->aside_since = 0;
    context->has_loader_error = context->has_called_loader = context->expects_jump = false;
    if (!context->is_upper) // whose frames hold the home's registers
        context->fiber.errno_address = NULL;
}

// What the task leaves behind is no longer its context's: another task may release such a lock.
static void disown(struct member *member, struct context *context)
{
    THREAD_LOCAL_WRITE(preempt_holds, 0);
    context->owned_streams = 0;
    if (unlikely(context->lock_owner))
        sched_hooks.count_lock_of_spare(member, -(int)context->owned_locks);
    if (unlikely(member_is_spare(member)))
        on_spare_end(member);
    else
        claim_end_task(member);
}

struct member *task_run_at_base(struct member *member, struct task *task)
{
    struct context *context = member->context;
    if (member->owed_parent != task->parent)
        settle_owed_children(member);
    member->cold_starts++;
    member->early_turns = 0;
    reset_for_new_task(context);
    task_begin(member, task, NULL);
    if (unlikely(context->passes_back_to))
        member = standstill_start_elsewhere(member);
    observe_start(member, task);
    member = claim_if_bound(member, task);
    examine_running_tasks(member);
    publish_running(member);
    recheck_rank(member);
    member = run_body(member, task);
    disown(member, context);
    if ((task_flags(task) & (TASK_DEPENDS | TASK_DETACHED)) &&
        (task->urgency || load_relaxed(&member->team->floor) >= 0))
        publish_vacancy(member);
    end(member, task);
    context->is_out_of_turn = false;
    return member;
}

void task_end_inline(struct member *member, struct task *task)
{
    struct task *below = task->below;
    unsigned flags = task_flags(task);
    bool changes_standing = (flags & (TASK_BOUND | TASK_REPRIORITISED)) || task->urgency != below->urgency;
    // An undeferred child may have left its thread's address or number with its parent.
    if ((flags & TASK_BOUND) && (flags & TASK_UNDEFERRED) && !(task_flags(below) & TASK_BOUND)) {
        context_mark_bound(member->context, below, task->bound_by);
        if (unlikely(tracing))
            blame_task(member, below, trace_of(task)->bound_by);
    }
    end(member, task);
    if (changes_standing) {
        claim_release(member);
        publish_running(member);
        recheck_rank(member);
    }
}

struct member *task_run_inline(struct member *member, struct task *task)
{
    struct task *below = member->task;
    if (unlikely(tracing))
        trace_task_stopped(member->worker->recorder, trace_of(below), STOP_INLINE);
    bool is_more_urgent = task->urgency > below->urgency;
    if (!is_more_urgent)
        task->urgency = below->urgency;
    if (!(task_flags(below) & TASK_UNTIED)) // it cannot give way without the task below
        task_remove_flags(task, TASK_UNTIED);
    task_begin(member, task, below);
    observe_start(member, task);
    member = claim_if_bound(member, task);
    if (is_more_urgent)
        publish_running(member);
    member = run_body(member, task);
    task_end_inline(member, task);
    return member;
}

void unbind_running_task(struct member *member)
{
    task_remove_flags(member->task, TASK_BOUND);
    member->context->bound_tasks--;
    claim_release(member);
    publish_running(member);
    recheck_rank(member);
}

void set_running_priority(struct member *member, int priority)
{
    struct task *task = member->task;
    int below = task->below ? task->below->urgency : 0;
    task->priority = priority;
    task->urgency = priority > below ? priority : below;
    task_add_flags(task, TASK_REPRIORITISED);
}

void promote_running(struct member *member)
{
    int top = libgomp.max_task_priority;
    int urgency = member->task->urgency;
    if (!options.promote || urgency >= top)
        return;
    bool goes_to_top = ++member->context->preemptions >= (unsigned)options.promote;
    set_running_priority(member, goes_to_top ? top : urgency + 1);
    if (goes_to_top)
        count_event(member, COUNTER_PROMOTIONS);
}
