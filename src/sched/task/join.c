#include "sched/task/join.h"

#include "sched/core/announce.h"
#include "sched/core/awaited.h"
#include "sched/core/pick.h"
#include "sched/core/run.h"
#include "sched/core/wait.h"
#include "sched/task/spawn.h"

enum { GROUP_CLASS = sizeof(struct taskgroup) / CACHE_LINE };

struct join {
    struct wait wait;
    struct task_filter needed;
    struct task *waiter;
    union {
        struct taskgroup *group;
        struct task *child;
        uint32_t limit;
    };
};

static const struct join *join_of(const struct task_filter *filter)
{
    return CONTAINER_OF(filter, struct join, needed);
}

static bool is_child(const struct task_filter *filter, const struct task *task)
{
    return task->parent == join_of(filter)->waiter;
}

static bool awaits_child(const struct wait *wait, const struct task *task)
{
    return task->parent == ((const struct join *)wait)->waiter;
}

static bool awaits_in_group(const struct wait *wait, const struct task *task)
{
    const struct taskgroup *group = task->created_in;
    while (group && group != ((const struct join *)wait)->group)
        group = group->outer;
    return group;
}

static bool no_other_may_wait_for(const struct join *join, const struct task *task)
{
    const struct task *parent = task->parent;
    return task->created_in == join->group && (parent == join->waiter || (task_flags(parent) & TASK_COMPLETE));
}

static bool is_in_group(const struct task_filter *filter, const struct task *task)
{
    if (join_of(filter)->group->may_need_elders && this_member()->is_short_of_stacks && is_child(filter, task))
        return true;
    // A bound task that waited for it too would keep the member from this context. On an upper it has one of its own.
    if (!(task_flags(join_of(filter)->waiter) & TASK_IMPLICIT) && load_relaxed(&this_member()->team->has_asked))
        return no_other_may_wait_for(join_of(filter), task);
    return awaits_in_group(&join_of(filter)->wait, task);
}

static void return_credit(struct wait *wait, struct context *context)
{
    (void)context;
    task_return_credit(((struct join *)wait)->waiter);
}

static bool has_no_children(struct wait *wait)
{
    return !task_incomplete_children(((struct join *)wait)->waiter);
}

static bool has_no_descendants(struct wait *wait)
{
    return !task_has_descendants(((struct join *)wait)->waiter);
}

static bool has_few_children(struct wait *wait)
{
    struct join *join = (struct join *)wait;
    return task_incomplete_children(join->waiter) <= join->limit;
}

static bool group_is_empty(struct wait *wait)
{
    return !atomic_load(&((struct join *)wait)->group->open);
}

static bool dependences_are_met(struct wait *wait)
{
    return !atomic_load(&((struct join *)wait)->child->unmet);
}

static bool event_is_fulfilled(struct wait *wait)
{
    return atomic_load(&((struct join *)wait)->child->unfinished_parts) == PART_CREATOR;
}

// Whoever reads it walks on to the task's own donors, unless those are too far away.
static int urgency_to_donate(struct member *member)
{
    struct task *task = member->task;
    return task_is_deep(task) ? context_urgency(member->team, member->context, task) : task->urgency;
}

// `donates` is where those who look at the awaited tasks find the waiter's urgency; null if it donates nothing.
static void wait_for_join(struct member *member, struct join *join, atomic_int *donates)
{
    join->waiter = member->task;
    join->wait.needed = join->needed.accepts ? &join->needed : NULL;
    if (donates)
        store_relaxed(donates, urgency_to_donate(member));
    wait_until(&join->wait);
    if (donates)
        store_relaxed(donates, NOT_WAITING);
}

static void trace_join(struct member *member)
{
    if (unlikely(tracing))
        trace_joined_children(member->worker->recorder, trace_of(member->task));
}

// The fast path takes children that are tied as their parent is from the top of the member's own queue, unless it
// attends to more than `allowed`.
ALWAYS_INLINE struct task *pop_own_child(struct member *member, struct task *task, unsigned allowed)
{
    if (unlikely(((load_relaxed(&member->attention) & ~allowed) | (task_flags(task) & TASK_IMPLICIT)) ||
                 load_relaxed(&member->team->ceiling) > task->urgency))
        return NULL;
    struct task *child = queue_pop_plain(&member->queue);
    if (likely(!child || (child->parent == task && !((task_flags(child) ^ task_flags(task)) & TASK_UNTIED))))
        return child;
    announce_plain(member, child);
    return NULL;
}

NEVER_INLINE static void wait_for_children(struct member *member)
{
    struct task *task = member->task;
    if (unlikely(has_tool))
        tool_wait_began(SYNC_TASKWAIT);
    enum { INLINE_ATTENDS = ATTEND_TRACING | ATTEND_CANCELLATION };
    for (struct task *child; unlikely(member_attends(member, INLINE_ATTENDS)) && task_incomplete_children(task) &&
                             (child = pop_own_child(member, task, INLINE_ATTENDS));) {
        bool is_plain = !tracing && !task_is_cancelled(member, child);
        member = is_plain ? task_run_own_child(member, task, child) : task_run_inline(member, child);
    }
    if (task_incomplete_children(task)) {
        struct join join = {
            {has_no_children, return_credit, .team = member->team, .awaits = awaits_child, .cause = STOP_TASKWAIT},
            {is_child},
            .waiter = NULL};
        wait_for_join(member, &join, &task->donates);
    }
    trace_join(this_member());
    trace_wait_over();
    if (unlikely(has_tool))
        tool_wait_ended(SYNC_TASKWAIT);
}

void task_join_children(struct member *member)
{
    struct task *task = member->task;
    for (struct task *child; likely(child = pop_own_child(member, task, 0));) {
        member = task_run_own_child(member, task, child);
        if (!task_incomplete_children(task))
            return;
    }
    wait_for_children(member);
}

void task_wait_for_dependences(struct member *member, struct task *child)
{
    // It may need any of its children, but not all: one that it does not need must not bury it.
    struct wait wait = {dependences_are_met, .needs_only_some = true, .cause = STOP_DEPEND};
    wait_for_join(member, &(struct join){wait, {is_child}, .child = child}, &member->task->donates);
    trace_join(this_member());
}

void task_wait_for_event(struct member *member, struct task *child)
{
    wait_for_join(member, &(struct join){{event_is_fulfilled, .cause = STOP_DEPEND}, .child = child}, NULL);
}

void task_drain(struct member *member)
{
    struct wait wait = {has_no_descendants, return_credit, .team = member->team, .scope = SCOPE_BARRIER,
                        .cause = STOP_BARRIER};
    wait_for_join(member, &(struct join){wait, .waiter = NULL}, NULL);
}

void task_reduce_children(struct member *member, uint32_t limit, uint64_t deadline)
{
    struct task *task = member->task;
    struct wait wait = {has_few_children, .needs_only_some = true, .deadline = deadline, .cause = STOP_YIELD};
    if (task == &member->implicit)
        member->is_helping = true;
    wait_for_join(member, &(struct join){wait, {is_child}, .limit = limit}, &task->donates);
    if (task == &member->implicit)
        member->is_helping = false;
}

void task_run_queued_children(struct member *member, uint32_t limit)
{
    struct join join = {.needed = {is_child}, .waiter = member->task};
    store_relaxed(&join.waiter->donates, join.waiter->urgency);
    for (struct task *child; task_incomplete_children(join.waiter) > limit &&
                             (child = pick_needed_task(member, &join.needed, 0, SEARCH_QUICK));
         member = this_member())
        task_run_awaited(member, child);
    store_relaxed(&join.waiter->donates, NOT_WAITING);
    trace_wait_over();
}

struct taskgroup *taskgroup_begin(struct member *member)
{
    struct task *task = member->task;
    struct taskgroup *group = pool_get(&member->worker->pool, GROUP_CLASS);
    *group =
        (struct taskgroup){.outer = task->group, .owner = task, .context = member->context, .donates = NOT_WAITING};
    group->may_need_elders = (task_flags(task) & TASK_HAS_TABLE) && task_incomplete_children(task);
    group->ends_with_family = unlikely(member->context->section) && !task_has_descendants(task);
    task->group = group;
    if (unlikely(has_tool))
        tool_taskgroup_began();
    return group;
}

void taskgroup_end(struct member *member)
{
    struct task *task = member->task;
    struct taskgroup *group = task->group;
    struct join join = {{group_is_empty, .cause = STOP_TASKGROUP}, {is_in_group}, .group = group};
    if (unlikely(group->ends_with_family))
        join.wait = (struct wait){has_no_descendants, return_credit, .cause = STOP_TASKGROUP};
    if (unlikely(has_tool))
        tool_wait_began(SYNC_TASKGROUP);
    join.wait.team = member->team;
    join.wait.awaits = awaits_in_group;
    if (group->may_need_elders)
        store_relaxed(&task->donates, urgency_to_donate(member));
    wait_for_join(member, &join, &group->donates);
    store_relaxed(&task->donates, NOT_WAITING);
    member = this_member();
    task->group = group->outer;
    pool_put(&member->worker->pool, GROUP_CLASS, group);
    if (unlikely(tracing))
        trace_joined_descendants(member->worker->recorder, trace_of(task));
    if (unlikely(has_tool))
        tool_wait_ended(SYNC_TASKGROUP);
}
