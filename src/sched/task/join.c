#include "sched/task/join.h"

#include "base/clock.h"
#include "base/system.h"
#include "sched/core/announce.h"
#include "sched/core/dispatch.h"
#include "sched/core/kin.h"
#include "sched/core/run.h"
#include "sched/core/wait.h"
#include "sched/task/spawn.h"

#define HELPING_PERIOD (500 * MICROSECOND)
#define LONGEST_STALL (10 * MILLISECOND)
#define OFFERING_PERIOD (20 * MICROSECOND)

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

static bool is_in_group(const struct task_filter *filter, const struct task *task)
{
    if (join_of(filter)->group->may_need_elders && this_member()->is_short_of_stacks && is_child(filter, task))
        return true;
    const struct taskgroup *group = task->created_in;
    while (group && group != join_of(filter)->group)
        group = group->outer;
    return group && anchor_allows_task(this_member(), task);
}

static bool is_any(const struct task_filter *filter, const struct task *task)
{
    (void)filter;
    (void)task;
    return true;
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
    return task_incomplete_children(join->waiter) <= join->limit / 2;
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

// Whoever reads it walks on to the task's own lenders, unless those are too far away.
static int urgency_to_lend(struct member *member)
{
    struct task *task = member->task;
    return task_is_deep(task) ? context_urgency(member->team, member->context, task) : task->urgency;
}

// `lends` is where those who look at the awaited tasks find the waiter's urgency; null if it lends nothing.
static void wait_for_join(struct member *member, struct join *join, atomic_int *lends)
{
    join->waiter = member->task;
    join->wait.needed = join->needed.accepts ? &join->needed : NULL;
    if (lends)
        store_relaxed(lends, urgency_to_lend(member));
    wait_until(&join->wait);
    if (lends)
        store_relaxed(lends, NOT_WAITING);
}

static void trace_join(struct member *member)
{
    if (unlikely(tracing))
        trace_joined_children(member->worker->recorder, trace_of(member->task));
}

// The fast path takes children from the top of the member's own queue, unless it attends to more than `allowed`.
ALWAYS_INLINE struct task *pop_own_child(struct member *member, struct task *task, unsigned allowed)
{
    if (unlikely(((load_relaxed(&member->attention) & ~allowed) | (task_flags(task) & TASK_IMPLICIT)) ||
                 load_relaxed(&member->team->ceiling) > task->urgency))
        return NULL;
    struct task *child = queue_pop_plain(&member->queue);
    if (likely(!child || child->parent == task))
        return child;
    announce_plain(member, child);
    return NULL;
}

NEVER_INLINE static void wait_for_children(struct member *member)
{
    struct task *task = member->task;
    enum { INLINE_ATTENDS = ATTEND_TRACING | ATTEND_CANCELLATION };
    for (struct task *child; unlikely(member_attends(member, INLINE_ATTENDS)) && task_incomplete_children(task) &&
                             (child = pop_own_child(member, task, INLINE_ATTENDS));) {
        bool is_plain = !tracing && !task_is_cancelled(member, child);
        member = is_plain ? task_run_own_child(member, task, child) : task_run_inline(member, child);
    }
    if (task_incomplete_children(task)) {
        struct join join = {{has_no_children, return_credit, .cause = STOP_TASKWAIT}, {is_child}, .waiter = NULL};
        wait_for_join(member, &join, &task->lends);
    }
    trace_join(this_member());
    trace_wait_over();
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
    struct wait wait = {dependences_are_met, .inlines_only_without_stack = true, .cause = STOP_DEPEND};
    wait_for_join(member, &(struct join){wait, {is_child}, .child = child}, &member->task->lends);
    trace_join(this_member());
}

void task_wait_for_event(struct member *member, struct task *child)
{
    wait_for_join(member, &(struct join){{event_is_fulfilled, .cause = STOP_DEPEND}, .child = child}, NULL);
}

void task_drain(struct member *member)
{
    struct wait wait = {has_no_descendants, return_credit, .scope = SCOPE_TEAM, .cause = STOP_BARRIER};
    wait_for_join(member, &(struct join){wait, {is_any}, .waiter = NULL}, NULL);
}

bool task_reduce_children(struct member *member, uint32_t limit)
{
    struct task *task = member->task;
    uint64_t last_progress = clock_now();
    for (uint32_t count = task_incomplete_children(task); count > limit;) {
        struct wait wait = {has_few_children, .inlines_only_without_stack = true,
                            .deadline = clock_now() + HELPING_PERIOD, .cause = STOP_YIELD};
        if (task == &member->implicit)
            member->is_helping = true;
        wait_for_join(this_member(), &(struct join){wait, {is_child}, .limit = limit}, NULL);
        if (task == &member->implicit)
            member->is_helping = false;
        uint32_t left = task_incomplete_children(task);
        if (left < count)
            last_progress = clock_now();
        else if (clock_now() - last_progress > LONGEST_STALL)
            return false;
        count = left;
    }
    return true;
}

struct taskgroup *taskgroup_begin(struct member *member)
{
    struct task *task = member->task;
    struct taskgroup *group = pool_get(&member->worker->pool, GROUP_CLASS);
    *group = (struct taskgroup){.outer = task->group, .owner = task, .context = member->context, .lends = NOT_WAITING};
    group->may_need_elders = (task_flags(task) & TASK_HAS_TABLE) && task_incomplete_children(task);
    group->ends_with_family = unlikely(member->context->section) && !task_has_descendants(task);
    task->group = group;
    return group;
}

void taskgroup_end(struct member *member)
{
    struct task *task = member->task;
    struct taskgroup *group = task->group;
    struct join join = {{group_is_empty, .cause = STOP_TASKGROUP}, {is_in_group}, .group = group};
    if (unlikely(group->ends_with_family))
        join.wait = (struct wait){has_no_descendants, return_credit, .cause = STOP_TASKGROUP};
    if (group->may_need_elders)
        store_relaxed(&task->lends, urgency_to_lend(member));
    wait_for_join(member, &join, &group->lends);
    store_relaxed(&task->lends, NOT_WAITING);
    member = this_member();
    task->group = group->outer;
    pool_put(&member->worker->pool, GROUP_CLASS, group);
    if (unlikely(tracing))
        trace_joined_descendants(member->worker->recorder, trace_of(task));
}

// What the task polls for may be the work of a thread that has no processor.
static void offer_processor(struct member *member)
{
    if (!workers_are_crowded() || clock_now() < member->worker->next_offer)
        return;
    system_call(SYS_sched_yield, 0, 0, 0, 0);
    member->worker->next_offer = clock_now() + OFFERING_PERIOD;
}

// Spares a search of all the ready contexts, of which there may be thousands.
static bool would_allow_nothing(struct member *member)
{
    return (task_flags(member->task) & TASK_BOUND) && !member->slice_end && !task_has_descendants(member->task);
}

void task_yield(struct member *member)
{
    struct context *context = member->context;
    bool is_polling = keeps_polling(context);
    if (is_polling)
        offer_processor(member);
    if (!work_in_sight(member) || would_allow_nothing(member)) {
        ready_expire(member); // others may adopt those that it cannot run
        return;
    }
    int urgency = context_urgency(member->team, context, member->task);
    suspension_begin(member, SCOPE_DESCENDANTS, false);
    struct step step = is_polling ? pick_neglected_step(member) : pick_step(member, urgency, SEARCH_QUICK);
    // A guest's yield gives the thread back.
    if (!is_step(step) && !member->slice_end) {
        suspension_call_off(member);
        return;
    }
    int64_t queued = queue_plain_count(&member->queue) + (int64_t)member->queue.levels.count;
    context->turn = member->cold_starts + (uint64_t)queued + 1;
    suspension_switch_ready(member, step, READY_BEHIND_COLD, STOP_YIELD);
}
