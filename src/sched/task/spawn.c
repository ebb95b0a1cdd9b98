#include "sched/task/spawn.h"

#include "base/memory.h"
#include "preempt/preempt.h"
#include "sched/core/aside.h"
#include "sched/core/hooks.h"
#include "sched/core/run.h"
#include "sched/core/wait.h"
#include "sched/spare/monitor.h"
#include "sched/task/depend.h"
#include "sched/task/throttle.h"

#include <string.h>

struct task *task_new_slowly(struct member *member, void (*body)(void *), size_t size, size_t alignment, unsigned flags,
                             int priority, size_t dependence_count)
{
    size_t data_offset = align_up(task_header_size() + accesses_size(dependence_count), alignment ? alignment : 1);
    size_t total = data_offset + size;
    // A tool that looks for races forgets who has used a block only when it is freed.
    bool is_large = total > POOL_LARGEST || alignment > CACHE_LINE || has_tool;
    struct task *task = is_large ? allocate_aligned(total, alignment > CACHE_LINE ? alignment : CACHE_LINE)
                                 : pool_get(&member->worker->pool, pool_class(total));
    task_describe(task, member->task, body, flags, priority);
    task->size_class = is_large ? 0 : (uint8_t)pool_class(total);
    task->data = (char *)task + data_offset;
    if (dependence_count)
        accesses_prepare(task);
    if (tracing && body)
        trace_task_created(member->worker->recorder, trace_of(task), trace_of(member->task), body, priority);
    if (unlikely(has_tool))
        tool_of(task)->flags = 0;
    return task;
}

// Once the creator has filled the record, since a tool takes all that it has done so far to come before the task.
static COLD void tell_tool(struct task *task)
{
    unsigned flags = task_flags(task);
    if (!tool_of(task)->flags)
        dependences_tell_tool(task, (flags & TASK_UNDEFERRED ? OMPT_UNDEFERRED : 0) |
                                        (flags & TASK_UNTIED ? OMPT_UNTIED : 0) |
                                        (flags & TASK_FINAL ? OMPT_FINAL : 0));
}

void *task_add_event(struct member *member, struct task *task)
{
    (void)member;
    task_add_flags(task, TASK_DETACHED);
    store_relaxed(&task->unfinished_parts, PART_BODY | PART_EVENT);
    return task;
}

void task_fulfill(void *event)
{
    struct task *task = event;
    if (unlikely(has_tool))
        tool_task_fulfilled(tool_of(task));
    unsigned parts = atomic_load(&task->unfinished_parts);
    struct context *creator = NULL;
    do {
        if (!(parts & PART_EVENT))
            return; // the task was discarded
        // Read first: an undeferred task's record goes as soon as its creator sees the event.
        creator = parts == (PART_EVENT | PART_CREATOR) ? task->context : NULL;
    } while (!atomic_compare_exchange_weak(&task->unfinished_parts, &parts, parts - PART_EVENT));
    if (parts == PART_EVENT) {
        struct member *member = this_member();
        task_complete(task->team, member && member->team == task->team ? member : NULL, task);
    } else if (creator) {
        context_wake(creator);
    }
}

// Members that have left the region's body come back for its tasks.
static void note_first_task(struct member *member)
{
    struct team *team = member->team;
    if (unlikely(member->worker->borrower) || member_is_above_spare(member))
        sched_hooks.touch_thread(member, false);
    member_take_notes(member, ATTEND_FIRST_TASK);
    memset(member->rooms, 0, sizeof member->rooms); // they may come from a larger team
    member->has_found_queue_full = member->has_used_priority = false;
    if (load_relaxed(&team->has_tasks) || atomic_exchange(&team->has_tasks, true))
        return;
    if (team->summon && member->team_size > 1)
        team->summon(team);
}

// Returns whether it was the first child of a new step of credit.
static bool count_child(struct task *task)
{
    struct task *parent = task->parent;
    if (task->group && task->group->owner == parent) {
        task_add_flags(task, TASK_IN_GROUP);
        atomic_fetch_add_explicit(&task->group->open, 1, memory_order_relaxed);
    }
    bool needs_credit = !parent->credit;
    if (needs_credit) {
        atomic_fetch_add(&parent->balance, CREDIT_STEP * BALANCE_BOTH);
        parent->credit = CREDIT_STEP;
    }
    parent->credit--;
    return needs_credit;
}

void ask_for_more(struct member *member)
{
    if (!member->unasked)
        return;
    member->unasked = 0;
    if (!member->is_forked)
        monitor_watch_team(member->team);
}

void task_defer_slowly(struct member *member, struct task *task)
{
    if (unlikely(member_attends(member, ATTEND_FIRST_TASK)))
        note_first_task(member);
    if (unlikely(has_tool))
        tell_tool(task);
    if (task->priority || task_gives_way(task))
        ask_for_more(member);
    member->has_used_priority |= task->priority;
    if ((task_flags(task) & TASK_DEPENDS) && member->has_used_priority && unlikely(throttle_has_backlog(member, task)))
        return throttle_run_undeferred(member, task);
    size_t size_to_check = count_child(task) ? throttle_size_of(task) : 0;
    if ((task_flags(task) & TASK_DEPENDS) && !dependences_submit(member, task))
        member = throttle_catch_up(member);
    else if (likely(throttle_has_room(member, task)))
        announce_task(member->team, member, task);
    else
        member = throttle_run_new(member, task);
    if (size_to_check)
        throttle_children(member, size_to_check);
}

// Nothing can depend on a wait for dependences, so it need not count as a child.
static void only_wait(struct member *member, struct task *task)
{
    if (unlikely(has_tool)) {
        tool_task_started(tool_of(task), true);
        tool_task_ended(tool_of(task));
    }
    if (task_flags(task) & TASK_DEPENDS)
        dependences_release(member->team, member, task);
    task_free(member->worker, task);
}

void task_run_undeferred(struct member *member, struct task *task)
{
    struct task *parent = task->parent;
    store_relaxed(&task->flags, (uint16_t)undeferred_flags(parent, task_flags(task)));
    if (unlikely(has_tool))
        tell_tool(task);
    if (unlikely(task->priority) && !member->team->is_initial) // it donates that to the children that it waits for
        ask_for_more(member);
    if ((task_flags(task) & TASK_DEPENDS) && !dependences_submit(member, task)) {
        task_wait_for_dependences(member, task);
        member = this_member();
    }
    if (!task->body) {
        only_wait(member, task);
        return;
    }
    if (unlikely(tracing) && (task_flags(task) & TASK_DEPENDS))
        trace_task_ready(member->worker->recorder, trace_of(task));
    count_child(task);
    if (likely(!load_relaxed(&member->attention) && !task->priority && !(task_flags(task) & TASK_DETACHED))) {
        task_run_own_child(member, parent, task);
        return;
    }
    bool is_detached = task_flags(task) & TASK_DETACHED;
    // The creator keeps a part for itself, and with it the record, until it has seen the event.
    if (is_detached)
        atomic_fetch_add(&task->unfinished_parts, PART_CREATOR);
    member = task_run_inline(member, task);
    if (is_detached) {
        task_wait_for_event(member, task);
        member = this_member();
        task_complete(member->team, member, task);
    }
    if (unlikely(tracing))
        trace_joined_children(member->worker->recorder, trace_of(parent));
    trace_wait_over();
}

NEVER_INLINE static void run_plain_slowly(struct member *member, void (*body)(void *), void *data, unsigned flags)
{
    struct task *task = task_new(member, body, 0, 1, flags, 0, 0);
    if (!member->idle_records && !tracing) { // for the next time
        struct task *record = task_new(member, NULL, 0, 1, 0, 0, 0);
        task_open_balance(record);
        record->data = NULL;
        member->idle_records = record;
    }
    task->data = data;
    task_run_undeferred(member, task);
}

NEVER_INLINE static void end_uncounted(struct member *member, struct task *task)
{
    count_child(task);
    task_end_inline(member, task);
}

// Programs that cut their recursion off with `if` or `final` run far more of these than of any other kind. The parent
// cannot wait or end meanwhile, and so counts the task as its child only if that leaves something behind.
CALLS_TASKS void task_run_plain(void (*body)(void *), void *data, struct member *member, unsigned flags)
{
    struct task *parent = member->task, *task = member->idle_records;
    unsigned attention = load_relaxed(&member->attention);
    if (unlikely(attention & ATTEND_CANCELLATION) && task_is_cancelled(member, parent))
        return;
    flags = undeferred_flags(parent, flags) | (task_flags(parent) & TASK_FINAL);
    if (unlikely(!task || (attention & ~(unsigned)(ATTEND_CANCELLATION | ATTEND_FIRST_TASK))))
        return run_plain_slowly(member, body, data, flags);
    member->idle_records = task->data;
    task_describe(task, parent, body, flags, 0);
    task->urgency = parent->urgency;
    task_enter(member, task, parent);
    body(data);
    if (unlikely(this_member() != member || !task_ends_plainly(task)))
        return end_uncounted(this_member(), task);
    member->task = task->below;
    task->data = member->idle_records;
    member->idle_records = task;
}
