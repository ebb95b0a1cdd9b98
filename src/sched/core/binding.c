#include "sched/core/binding.h"

#include "preempt/preempt.h"
#include "sched/core/announce.h"
#include "sched/core/blame.h"
#include "sched/core/claim.h"
#include "sched/core/hooks.h"
#include "sched/core/pinned.h"
#include "sched/core/run.h"

static bool yields_to_trust(enum refusal reason)
{
    return reason == REFUSAL_THREAD_QUERY || reason == REFUSAL_TLS || reason == REFUSAL_RUNTIME;
}

static bool is_question(enum refusal reason)
{
    return reason == REFUSAL_THREAD_QUERY || reason == REFUSAL_TLS;
}

static void bind(struct member *member, enum refusal reason, enum need need, const char *called, const void *caller)
{
    struct task *task = member->task;
    if ((task_flags(task) & TASK_TRUSTED) && is_question(reason))
        return;
    member = claim(member, need);
    if (!(task_flags(task) & TASK_BOUND))
        context_mark_bound(member->context, task, reason);
    else if (task->bound_by == REFUSAL_LOCK || (reason == REFUSAL_REDUCTION && yields_to_trust(task->bound_by)))
        task->bound_by = (uint8_t)reason; // which is harder to undo
    else
        return;
    if (unlikely(tracing))
        blame_binding(member, reason, called, caller);
    publish_running(member);
}

void bind_running_task_to_member(enum refusal reason, const char *called, const void *caller)
{
    struct member *member = this_member();
    if (member && member->task)
        bind(member, reason, NEEDS_NUMBER, called, caller);
}

// A handler asks for itself, not for the task. It may also have come in the middle of a switch, or of a task's end.
static bool is_asked_by_handler(const struct member *member, enum refusal reason)
{
    return is_question(reason) && !(task_flags(member->task) & TASK_TRUSTED) && !task_has_thread(member) &&
           preempt_caller_is_in_handler();
}

void bind_running_task_at(enum refusal reason, const char *called, const void *caller)
{
    struct member *member = this_member();
    if (!member || !member->task || is_asked_by_handler(member, reason))
        return;
    bind(member, reason, NEEDS_THREAD, called, caller);
    member = this_member();
    if (likely(!member->team->is_micro) || member_is_spare(member) || (task_flags(member->task) & TASK_TRUSTED) ||
        !is_question(reason))
        return;
    if (unlikely(tracing))
        blame_question_in_nest(member, reason, called, caller);
    sched_hooks.touch_thread(member, true);
}

void bind_running_task(enum refusal reason)
{
    bind_running_task_at(reason, NULL, NULL);
}

void note_thread_query(const char *called, const void *caller, bool is_for_key)
{
    enum object_kind kind = preempt_caller_kind(caller);
    if (kind == OBJECT_PROGRAM)
        bind_running_task_at(REFUSAL_THREAD_QUERY, called, caller);
    // random_number has a generator for each thread, and libstdc++ has allocators with a pool for each.
    else if ((kind == OBJECT_FORTRAN || kind == OBJECT_CXX) && is_for_key)
        bind_running_task_at(REFUSAL_TLS, called, caller);
}

void note_number_query(const char *called, const void *caller)
{
    const struct member *member = this_member();
    if (!member || member->team->is_initial || task_has_number(member))
        return;
    // A taskloop finds its part of a reduction by its thread number, however far its code is trusted.
    const struct taskgroup *group = member->task->created_in;
    if (group && group->reductions)
        bind_running_task(REFUSAL_REDUCTION);
    else if (preempt_caller_is_program(caller))
        bind_running_task_to_member(REFUSAL_THREAD_QUERY, called, caller);
}

// In a larger team, or under a lock, the program has had to keep its tasks apart itself.
void note_static_result(const char *called, const void *caller)
{
    const struct member *member = this_member();
    if (member && member->team_size == 1 && !(preempt_holds_now() & HOLD_LOCKS) &&
        preempt_caller_kind(caller) == OBJECT_PROGRAM && !preempt_caller_is_in_handler())
        bind_running_task_to_member(REFUSAL_THREAD_QUERY, called, caller);
}

void leave_spare_thread(void)
{
    struct member *member = this_member();
    if (member && unlikely(member_is_spare(member)))
        claim_release(claim(member, NEEDS_THREAD));
    else if (member && member_is_above_spare(member))
        sched_hooks.touch_thread(member, false);
}

bool trust_running_task(struct member *member)
{
    struct task *task = member->task;
    examine_running_tasks(member);
    bool is_bound = (task_flags(task) & TASK_BOUND) && task->bound_by != REFUSAL_LOCK;
    enum refusal from_start = task_refusal_from_start(task);
    if (is_bound && (!yields_to_trust(task->bound_by) || (from_start != NO_REFUSAL && !yields_to_trust(from_start))))
        return false;
    task_add_flags(task, TASK_TRUSTED);
    if (unlikely(tracing))
        blame_task(member, task, NO_CAUSE);
    if (is_bound)
        unbind_running_task(member);
    return true;
}
