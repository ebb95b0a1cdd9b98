#include "sched/core/blame.h"

#include "ctx/fiber.h"
#include "preempt/return_hook.h"
#include "sched/core/pinned.h"

void blame_task(const struct member *member, struct task *task, cause_id cause)
{
    if (task_flags(task) & TASK_IMPLICIT) // always bound, and so not counted
        trace_of(task)->bound_by = cause;
    else
        trace_task_bound(member->worker->recorder, trace_of(task), cause);
}

void blame_from_start(const struct member *member, struct task *task)
{
    enum refusal reason = task_refusal_from_start(task);
    if (reason != NO_REFUSAL)
        blame_task(member, task, cause_of_refusal(reason, preempt_body_culprit(reason, task->body)));
}

static cause_id cause_of_call(struct task *task, enum refusal reason, const char *called, const void *caller)
{
    // The task has opened a nested team, whose first member has asked.
    if (reason == REFUSAL_THREAD_QUERY && !called && trace_of(task)->bound_by)
        return trace_of(task)->bound_by;
    uintptr_t address = return_hook_original((uintptr_t)caller);
    bool is_body = !address || is_return_from_task(address); // which may end in a jump
    struct culprit culprit = {.code = is_body ? (const void *)task->body : (const void *)(address - 1)};
    if (reason == REFUSAL_TLS)
        culprit.is_file = caller != NULL;
    else if (caller)
        culprit.called = called;
    else if (called)
        culprit = (struct culprit){.called = called};
    return cause_of_refusal(reason, culprit);
}

void blame_binding(const struct member *member, enum refusal reason, const char *called, const void *caller)
{
    blame_task(member, member->task, cause_of_call(member->task, reason, called, caller));
}

void blame_question_in_nest(const struct member *member, enum refusal reason, const char *called, const void *caller)
{
    if (member->has_touched_thread)
        return;
    cause_id cause = cause_of_call(member->task, reason, called, caller);
    if (task_flags(member->task) & TASK_IMPLICIT)
        blame_task(member, member->task, cause);
    struct task *opener = member->outer ? member->outer->task : NULL;
    if (opener && !trace_of(opener)->bound_by && !(task_flags(opener) & TASK_TRUSTED))
        blame_task(member, opener, cause);
}

void blame_refusal(const struct member *member, enum refusal reason)
{
    // A member that has not entered the region has published nothing.
    void (*body)(void *) = reason == REFUSAL_IMPLICIT ? member->team->region.work.body : load_relaxed(&member->body);
    cause_id bound_by = load_relaxed(&member->bound_by); // which may be an earlier task's
    bool is_known = cause_refusal(bound_by) == reason;
    trace_cause(this_worker()->recorder, EFFECT_REFUSAL,
                is_known ? bound_by : cause_of_refusal(reason, preempt_body_culprit(reason, body)));
}
