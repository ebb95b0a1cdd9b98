#include "sched/core/anchor.h"

#include "base/options.h"
#include "preempt/preempt.h"
#include "sched/core/ancestry.h"
#include "sched/core/kin.h"

enum { DEEPEST_MIGRATION = 256 };

enum refusal task_refusal_from_start(const struct task *task)
{
    if (options.tied == TIED_STRICT && !(task_flags(task) & TASK_UNTIED))
        return REFUSAL_STRICT;
    return preempt_body_refusal(task->body);
}

// Tasks that never stop are never asked, which keeps this off the fast path.
void examine_running_tasks(struct member *member)
{
    for (struct task *task = member->task; task && !(task_flags(task) & TASK_EXAMINED); task = task->below) {
        task_add_flags(task, TASK_EXAMINED);
        enum refusal reason = task_flags(task) & TASK_BOUND ? NO_REFUSAL : task_refusal_from_start(task);
        if (reason != NO_REFUSAL)
            context_mark_bound(member->context, task, reason);
    }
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

static bool all_are_untied(const struct task *task)
{
    for (unsigned depth = 0; task; task = task->below, depth++)
        if (!(task_flags(task) & TASK_UNTIED) || depth == DEEPEST_MIGRATION)
            return false;
    return true;
}

static void join_chain(struct member *member, struct context *context)
{
    struct context **place = &member->anchor;
    while (*place && !context->allows_nothing &&
           ((*place)->allows_nothing || (*place)->anchor_task->depth > context->anchor_task->depth))
        place = &(*place)->outer_anchor;
    context->outer_anchor = *place;
    context->allows_only_awaited = (context->holds & HOLD_LOCKS) || (*place && (*place)->allows_only_awaited);
    context->is_anchored = true;
    *place = context;
}

void anchor_drop(struct member *member, enum wait_scope scope, bool is_at_safe_point)
{
    struct context *context = member->context;
    struct task *top = member->task;
    context->task = top;
    context->holds = preempt_holds_now() & HOLD_ANY;
    context->is_unbound = context->is_migratable = false;
    if (scope == SCOPE_TEAM)
        return;
    examine_running_tasks(member);
    struct task *bound = innermost_sharing_task(member);
    bool is_guest = member_attends(member, ATTEND_GUEST);
    if (bound != top && !is_guest && (context->holds || (!is_at_safe_point && !frames_allow_switch(member))))
        bound = top;
    if (bound) {
        context->anchor_task = bound;
        context->allows_nothing = scope == SCOPE_NOTHING;
        join_chain(member, context);
        return;
    }
    context->is_unbound = true;
    context->is_migratable = !context->pins && !context->holds && all_are_untied(top);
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
    return task_descends_from(task, anchor->anchor_task);
}

bool anchor_allows_task(const struct member *member, const struct task *task)
{
    return !member->anchor || allows(member->anchor, task, false);
}

bool anchor_allows_context(const struct member *member, const struct context *context)
{
    return !member->anchor || member->anchor == context || allows(member->anchor, context->task, true);
}
