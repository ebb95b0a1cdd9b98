#include "sched/core/aside.h"

#include "sched/core/ancestry.h"
#include "sched/core/awaited.h"
#include "sched/core/claim.h"
#include "sched/core/idle.h"
#include "sched/core/pinned.h"

static const struct {
    bool is_scheduling_point; // so a bound task's thread may run its descendants
    bool starts_descendants;  // tied ones too
    bool admits_untied;
    // The task has first call on its member. One that joins has no need: whoever ends its wait is free to resume it.
    bool keeps_member;
} scopes[] = {
    [SCOPE_JOIN] = {.is_scheduling_point = true, .starts_descendants = true, .admits_untied = true},
    [SCOPE_YIELD] = {.is_scheduling_point = true, .admits_untied = true, .keeps_member = true},
    [SCOPE_LOCK] = {.admits_untied = true, .keeps_member = true},
    [SCOPE_SLEEP] = {.admits_untied = true, .keeps_member = true},
    [SCOPE_BLOCKED] = {.admits_untied = true}, // it may be waiting for whoever takes its member
    [SCOPE_CREATOR] = {.is_scheduling_point = true},
    [SCOPE_URGENT] = {.is_scheduling_point = true, .keeps_member = true},
    [SCOPE_NOTHING] = {.keeps_member = true},
};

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

enum refusal aside_refusal(struct member *member, enum point point, struct task **pinning)
{
    examine_running_tasks(member);
    const struct task *bound = topmost_bound_task(member);
    struct task *sharing = bound && pinning ? innermost_sharing_task(member) : member->task;
    if (pinning)
        *pinning = sharing;
    // It may keep state in its thread. Tasks above it need a look only to tell which one pins the context.
    if (bound && sharing == member->task)
        return bound->bound_by;

    enum refusal refusal = NO_REFUSAL;
    int32_t holds = preempt_holds_now() & HOLD_ANY;
    if (holds) // others would wait for its lock, or it has asked to be left alone
        refusal = holds & HOLD_LOCKS ? REFUSAL_LOCK : REFUSAL_SECTION;
    else if (point == AT_CALL) // a library below may be in the middle of its thread's data
        refusal = preempt_caller_refusal();
    else if (point == AT_DEAD_END && !preempt_caller_can_move())
        refusal = REFUSAL_LIBRARY;
    if (refusal == REFUSAL_TLS && context_is_trusted(member))
        refusal = NO_REFUSAL;
    if (pinning && refusal != NO_REFUSAL)
        *pinning = member->task;
    return bound ? bound->bound_by : refusal;
}

static void count_limit(struct aside *aside, const struct limit *limit, int change)
{
    store_relaxed(&aside->limit_count, load_relaxed(&aside->limit_count) + change);
    aside->at_locks += change * limit->is_at_lock;
    aside->tied += change * (limit->is_tied && limit->admits_untied);
}

static void add_limit(struct member *member, struct context *context, bool is_tied)
{
    const struct task *ancestor = scopes[context->scope].starts_descendants ? context->task : NULL;
    context->limit = (struct limit){.ancestor = ancestor,
                                    .ancestor_depth = ancestor ? ancestor->depth : 0,
                                    .urgency = context->urgency,
                                    .is_listed = true,
                                    .admits_untied = scopes[context->scope].admits_untied,
                                    .is_tied = is_tied,
                                    .is_at_lock = context->scope == SCOPE_LOCK,
                                    .is_of_creator = context->scope == SCOPE_CREATOR};
    list_append(&member->aside.limits, &context->limit.link);
    count_limit(&member->aside, &context->limit, 1);
}

static void remove_limit(struct member *member, struct context *context)
{
    if (!context->limit.is_listed)
        return;
    context->limit.is_listed = false;
    list_remove(&member->aside.limits, &context->limit.link);
    count_limit(&member->aside, &context->limit, -1);
}

static bool frees_thread(const struct context *context)
{
    return task_gives_way(context->task) && scopes[context->scope].admits_untied &&
           (context->scope != SCOPE_LOCK || options.tied == TIED_RELAXED);
}

static bool is_polling(const struct context *context)
{
    return context->polls >= POLLS_PER_TURN;
}

static void set_aside(struct member *member, struct context *context)
{
    struct aside *aside = &member->aside;
    ASSERT(!context->is_aside && !context->is_pinned && !context->bound_tasks && !context->holds);
    context->is_aside = true;
    context->tally = tally_of(context->base->priority);
    if (!context->aside_since)
        context->aside_since = trace_clock();
    // One that limits nothing itself still makes way for its descendants through the limits of older ones.
    int older = load_relaxed(&aside->limit_count);
    if (!frees_thread(context) || (context->scope == SCOPE_JOIN && older && older < MOST_RULES))
        add_limit(member, context, !task_gives_way(context->task));
    context->is_keeper = scopes[context->scope].keeps_member && !is_polling(context);
    if (context->is_keeper)
        sorted_insert(&aside->keepers, &context->keeper_node, seniority_of(context), false);
    store_relaxed(&aside->by_priority[context->tally], load_relaxed(&aside->by_priority[context->tally]) + 1);
    if (unlikely(options.tied == TIED_STRICT || preempt_tls_user()))
        member_note(member, ATTEND_CLAIMS);
    atomic_fetch_add(&aside->count, 1); // before monitor_keep_looking
}

void aside_stop_keeping(struct context *context)
{
    if (context->is_keeper)
        sorted_remove(&load_relaxed(&context->member)->aside.keepers, &context->keeper_node);
    context->is_keeper = false;
}

void aside_remove(struct context *context)
{
    struct member *member = load_relaxed(&context->member);
    struct aside *aside = &member->aside;
    ASSERT(context->is_aside && load_relaxed(&member->ready.lock.held));
    context->is_aside = false;
    remove_limit(member, context);
    aside_stop_keeping(context);
    store_relaxed(&aside->by_priority[context->tally], load_relaxed(&aside->by_priority[context->tally]) - 1);
    if (load_relaxed(&aside->count) == 1)
        member_take_notes(member, ATTEND_CLAIMS);
    // To the member, which from 0 on changes its pinned contexts without the lock.
    store_release(&aside->count, load_relaxed(&aside->count) - 1);
}

void aside_begin(struct member *member, enum point point)
{
    struct context *context = member->context;
    bool is_at_barrier = context->scope == SCOPE_BARRIER;
    struct task *bound = NULL;
    bool is_set_aside = !is_at_barrier && aside_refusal(member, point, &bound) == NO_REFUSAL;
    if (is_set_aside)
        bound = NULL;
    // At a join the pinned context says it all, and elsewhere it may allow nothing anyway.
    bool has_limit = bound && context->scope != SCOPE_JOIN && scopes[context->scope].is_scheduling_point;
    bool needs_lock = is_set_aside || has_limit || member_is_shared(member);
    if (is_set_aside || has_limit)
        context->urgency = context_urgency(member->team, context, context->task);
    if (is_set_aside && !member_is_shared(member) && load_relaxed(&member->team->has_asked))
        registers_save_settings(&member->settings); // no spare reads them now
    context->sequence = ++member->aside.suspensions;
    if (needs_lock)
        spinlock_take(&member->ready.lock);
    if (bound)
        context_pin(member, bound, scopes[context->scope].is_scheduling_point);
    if (has_limit) // as a tied task would, whichever it is
        add_limit(member, context, true);
    if (is_set_aside)
        set_aside(member, context);
    if (load_relaxed(&member->aside.user) == context)
        store_relaxed(&member->aside.user, NULL);
    member->aside.runner_since = 0;
    if (needs_lock)
        claims_drop_lock(member);
}

void aside_begin_on_spare(struct member *spare)
{
    struct context *context = spare->context;
    if (scopes[context->scope].keeps_member)
        return;
    spinlock_take(&spare->principal->ready.lock);
    bool was_keeper = context->is_keeper;
    aside_stop_keeping(context);
    claims_drop_lock(spare->principal);
    if (was_keeper)
        idle_wake(spare->principal);
}

bool aside_end(struct member *member)
{
    struct context *context = member->context;
    if (!context->is_aside && !context->limit.is_listed && !member_is_shared(member)) {
        if (!pinned_allows_context(member, context))
            return false;
        context_unpin(member, context);
        return true;
    }
    spinlock_take(&member->ready.lock);
    struct context *user = load_relaxed(&member->aside.user);
    bool may_run =
        user == context || !context_uses_number(context) || (!user && pinned_allows_context(member, context));
    if (may_run) {
        context_unpin(member, context);
        remove_limit(member, context);
        if (context->is_aside)
            aside_remove(context);
        if (context_uses_number(context) && member_is_shared(member))
            store_relaxed(&member->aside.user, context);
        member->aside.runner_since = is_polling(context) || !member_is_shared(member) ? 0 : context->aside_since;
        member->aside.runner_urgency = context->urgency;
    }
    claims_drop_lock(member);
    return may_run;
}

static bool admits(const struct task_filter *filter, const struct task *task)
{
    const struct admission *admission = (const struct admission *)filter;
    const struct task *only_below = admission->only_below;
    if (!pinned_allows_task(admission->member, task) ||
        (only_below && !task_descends_from(task, only_below, only_below->depth)))
        return false;
    for (const struct rule *rule = admission->rules; rule < admission->rules + admission->count; rule++) {
        // The older ones have let that task start, and so the work that it consists of.
        if (rule->ancestor &&
            (rule->ancestor == only_below || task_descends_from(task, rule->ancestor, rule->ancestor_depth)))
            return true;
        if (task->urgency <= rule->urgency && !rule->admits_all && !(rule->admits_untied && task_gives_way(task)))
            return false;
    }
    return true;
}

static struct rule rule_of(const struct aside *aside, const struct limit *limit)
{
    bool is_open =
        limit->admits_untied && (!limit->is_at_lock || aside->at_locks == 1) && (!limit->is_tied || aside->tied == 1);
    return (struct rule){limit->ancestor, limit->ancestor_depth, limit->urgency,
                         .admits_all = is_open && !limit->is_tied, .admits_untied = is_open};
}

const struct task_filter *admission_of(struct member *member, const struct task *only_below, struct admission *room)
{
    struct aside *aside = &member->aside;
    room->filter.accepts = admits;
    room->member = member;
    room->only_below = only_below;
    room->count = 0;
    if (member_has_limits(member)) {
        spinlock_take(&member->ready.lock);
        const struct context *user = load_relaxed(&aside->user);
        if (user)
            room->rules[room->count++] = (struct rule){.urgency = user->urgency};
        for (struct link *link = aside->limits.last; link && room->count < MOST_RULES; link = link->previous) {
            const struct context *context = CONTAINER_OF(link, struct context, limit.link);
            // A pinned context may always have one descendant under way, perhaps from an earlier wait. Beyond that the
            // older limits count too.
            if (member->pinned && context->sequence < member->pinned->sequence && !room->count &&
                !pinned_allows_context(member, context))
                break;
            room->rules[room->count++] = rule_of(aside, &context->limit);
        }
        spinlock_drop(&member->ready.lock);
    }
    return room->count || only_below || member->pinned ? &room->filter : NULL;
}
