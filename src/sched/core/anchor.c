#include "sched/core/anchor.h"

#include "base/options.h"
#include "preempt/preempt.h"
#include "sched/core/ancestry.h"
#include "sched/core/kin.h"

enum refusal task_refusal_from_start(const struct task *task)
{
    if (options.tied == TIED_STRICT && !(task_flags(task) & TASK_UNTIED))
        return REFUSAL_STRICT;
    return preempt_body_refusal(task->body);
}

// Tasks that never stop are never asked, which keeps this off the fast path.
static void examine_from(struct member *member, struct task *task)
{
    for (; task && !(task_flags(task) & TASK_EXAMINED); task = task->below) {
        task_add_flags(task, TASK_EXAMINED);
        enum refusal reason = task_flags(task) & TASK_BOUND ? NO_REFUSAL : task_refusal_from_start(task);
        if (reason != NO_REFUSAL)
            context_mark_bound(member->context, task, reason);
    }
}

void examine_running_tasks(struct member *member)
{
    examine_from(member, member->task);
}

void examine_tasks_below(struct member *member)
{
    examine_from(member, member->task->below);
}

struct task *topmost_bound_task(struct member *member)
{
    if (!member->context->bound_tasks)
        return NULL;
    struct task *task = member->task;
    while (!(task_flags(task) & TASK_BOUND))
        task = task->below;
    return task;
}

bool context_is_trusted(const struct member *member)
{
    const struct task *task = member->task;
    while (task && (task_flags(task) & TASK_TRUSTED))
        task = task->below;
    return !task;
}

static bool frames_allow_switch(const struct member *member)
{
    enum refusal refusal = preempt_caller_refusal();
    return refusal == NO_REFUSAL || (refusal == REFUSAL_TLS && context_is_trusted(member));
}

enum refusal context_refusal(struct member *member)
{
    examine_running_tasks(member);
    const struct task *bound = topmost_bound_task(member);
    if (bound)
        return bound->bound_by;
    int32_t holds = preempt_holds_now() & HOLD_ANY;
    if (holds)
        return holds & HOLD_LOCKS ? REFUSAL_LOCK : REFUSAL_SECTION;
    return NO_REFUSAL;
}

// An undeferred child of a bound task shares its state, and so is bound too.
static struct task *innermost_sharing_task(struct member *member)
{
    struct task *bound = topmost_bound_task(member);
    struct task *innermost = member->task;
    for (struct task *task = member->task; bound && task != bound; task = task->below)
        if (!(task_flags(task) & TASK_UNDEFERRED))
            innermost = task->below;
    return bound ? innermost : NULL;
}

struct task *anchoring_task(struct member *member, bool is_at_safe_point)
{
    examine_running_tasks(member);
    struct task *bound = innermost_sharing_task(member), *top = member->task;
    if (bound != top && ((preempt_holds_now() & HOLD_ANY) || (!is_at_safe_point && !frames_allow_switch(member))))
        return top;
    return bound;
}

void anchor_drop(struct member *member, struct task *task, bool allows_descendants)
{
    struct context *context = member->context;
    ASSERT(!context->is_anchored && !context->is_aside);
    bool holds_lock =
        (context->holds & HOLD_LOCKS) || ((task_flags(task) & TASK_BOUND) && task->bound_by == REFUSAL_LOCK);
    context->anchor_task = task;
    context->allows_nothing = !allows_descendants;
    context->allows_only_awaited = holds_lock || anchor_holds_lock(member);
    context->is_anchored = true;
    context->outer_anchor = member->anchor;
    member->anchor = context;
}

void anchor_lift(struct member *member, struct context *context)
{
    if (!context->is_anchored)
        return;
    struct context **place = &member->anchor;
    while (*place != context)
        place = &(*place)->outer_anchor;
    *place = context->outer_anchor;
    context->is_anchored = false;
}

static bool allows(const struct context *anchor, const struct task *task, bool has_started)
{
    if (anchor->allows_nothing)
        return false;
    if (anchor->allows_only_awaited)
        return task_is_awaited_by(task, has_started, anchor->anchor_task);
    return task_descends_from(task, anchor->anchor_task, anchor->anchor_task->depth);
}

bool anchor_allows_task(const struct member *member, const struct task *task)
{
    return !member->anchor || allows(member->anchor, task, false);
}

bool anchor_allows_context(const struct member *member, const struct context *context)
{
    if (!member->anchor || context->is_anchored)
        return !member->anchor || member->anchor == context;
    // By its first task, since all on it may come to ask for their thread.
    return allows(member->anchor, context->base, true);
}
