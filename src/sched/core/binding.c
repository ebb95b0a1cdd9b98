#include "sched/core/binding.h"

#include "preempt/preempt.h"
#include "sched/core/anchor.h"
#include "sched/core/announce.h"
#include "sched/core/rescue.h"
#include "sched/core/run.h"
#include "sched/nested/nested.h"

static bool yields_to_trust(enum refusal reason)
{
    return reason == REFUSAL_THREAD_QUERY || reason == REFUSAL_TLS || reason == REFUSAL_RUNTIME;
}

void bind_running_task_to_member(enum refusal reason)
{
    struct member *member = this_member();
    if (!member || !member->task)
        return;
    if (task_flags(member->task) & TASK_BOUND) {
        if (reason == REFUSAL_REDUCTION && yields_to_trust(member->task->bound_by))
            member->task->bound_by = reason;
        return;
    }
    if ((task_flags(member->task) & TASK_TRUSTED) && (reason == REFUSAL_THREAD_QUERY || reason == REFUSAL_TLS))
        return;
    while (unlikely(member_attends(member, ATTEND_GUEST)))
        member = guest_leave(member);
    context_mark_bound(member->context, member->task, reason);
    publish_running(member);
}

// A handler asks for itself, not for the task. It may also have come in the middle of a switch, or of a task's end.
static bool is_asked_by_handler(enum refusal reason)
{
    struct member *member = this_member();
    return (reason == REFUSAL_THREAD_QUERY || reason == REFUSAL_TLS) && member && member->task &&
           !(task_flags(member->task) & (TASK_BOUND | TASK_TRUSTED)) && preempt_caller_is_in_handler();
}

void bind_running_task(enum refusal reason)
{
    if (is_asked_by_handler(reason))
        return;
    bind_running_task_to_member(reason);
    struct member *member = this_member();
    if (member && member->task && unlikely(member->team->is_micro) && !(task_flags(member->task) & TASK_TRUSTED) &&
        (reason == REFUSAL_THREAD_QUERY || reason == REFUSAL_TLS))
        nested_note_thread_use(member);
}

bool trust_running_task(struct member *member)
{
    struct task *task = member->task;
    examine_running_tasks(member);
    if (task_flags(task) & TASK_BOUND) {
        if (!yields_to_trust(task->bound_by))
            return task->bound_by == REFUSAL_NO_STACK;
        enum refusal from_start = task_refusal_from_start(task);
        if (from_start != NO_REFUSAL && !yields_to_trust(from_start))
            return false;
        task_remove_flags(task, TASK_BOUND);
        member->context->bound_tasks--;
    }
    task_add_flags(task, TASK_TRUSTED);
    publish_running(member);
    recheck_rank(member);
    return true;
}

void pin_running_context(void)
{
    struct member *member = this_member();
    if (!member)
        return;
    member->context->pins |= 1;
    member->strand->pins |= PINNED_FOR_GOOD;
    if (member->team->is_micro)
        member->own_strand->pins |= PINNED_FOR_GOOD;
}

void prepare_to_lock(void)
{
    guest_wait_for_leave(false);
    struct member *member = this_member();
    if (member)
        member->strand->took_thread_lock = true;
}
