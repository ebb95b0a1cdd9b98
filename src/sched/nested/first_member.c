// The first member has a context of its own, on its opener's stack. So the opener's context can still be preempted as a
// task of the outer team, and the first member then stops with it. The two go on on any thread, as any task that is set
// aside does, unless the first member has tasks. On a spare it starts none, and goes back to a member before it creates
// one or touches the thread.
#include "sched/nested/first_member.h"

#include "sched/core/binding.h"
#include "sched/core/claim.h"
#include "sched/core/interrupt.h"
#include "sched/core/pinned.h"
#include "sched/nested/history.h"

void act_as_opener(struct member *member, void (*action)(struct member *outer))
{
    struct member *outer = member->outer;

    bool is_running = !load_relaxed(&member->is_idle);
    int32_t holds = preempt_holds_now() & HOLD_ANY;
    uintptr_t allocator = exchange_allocator(member->team->nest.allocator);
    if (unlikely(tracing) && is_running)
        trace_task_stopped(member->worker->recorder, trace_of(member->task), STOP_INLINE);
    context_take_over_stack(outer->context, member->context);
    THREAD_LOCAL_WRITE(preempt_holds, member->outer_holds + holds);
    THREAD_LOCAL_WRITE(running_member, outer);
    trace_wait_over();

    outer->context->is_under_tasks = member->context->is_under_tasks || !member_attends(member, ATTEND_FIRST_TASK) ||
                                     member->context != member->home || member_is_shared(member) ||
                                     (member->pinned && member->pinned != member->home);

    action(outer);

    outer = member->outer = this_member();
    member->worker = outer->worker;
    outer->context->is_under_tasks = false;
    if (unlikely(tracing))
        trace_task_stopped(member->worker->recorder, trace_of(outer->task), STOP_INLINE);
    member->outer_holds = preempt_holds_now() - holds;
    THREAD_LOCAL_WRITE(preempt_holds, holds ? holds | HOLD_DEFERRED : 0); // their end gives back any claim
    THREAD_LOCAL_WRITE(running_member, member);
    context_take_over_stack(member->context, outer->context);
    member->team->nest.allocator = exchange_allocator(allocator);
    if (is_running)
        trace_wait_over();
    sections_resume(member);
}

bool outer_members_want_interrupt(struct member *member)
{
    do
        member = member_below(member);
    while (member && !member_wants_interrupt(member));
    return member;
}

static void serve_with_outer_members(struct member *member)
{
    serve_outer_members(member);
    member_serve_interrupt(member);
}

// A task that the first member has set aside may hold a lock on a spare, and come to need this thread.
void serve_outer_members(struct member *member)
{
    if (!outer_members_want_interrupt(member) || pinned_holds_lock(member) || member_is_shared(member))
        return;
    if (preempt_holds_now() & HOLD_ANY)
        preempt_defer();
    else
        act_as_opener(member, serve_with_outer_members);
}

static void bind_opener(struct member *opener)
{
    (void)opener;
    bind_running_task(REFUSAL_THREAD_QUERY); // which comes back here if that is a first member too
}

static void leave_spare(struct member *opener)
{
    (void)opener;
    leave_spare_thread();
}

void member_touch_thread(struct member *member, bool is_question)
{
    struct microthread *borrower = member->worker->borrower;
    if (is_question) {
        own_thread_before(TOUCH_LASTING);
    } else if (borrower) {
        history_note(borrower->team, NEEDED_THREADS, MOVE_INNER_TEAM);
        microthread_depart(borrower, DEPARTS_MOVED);
    } else if (member_is_above_spare(member)) {
        act_as_opener(member, leave_spare);
    }
    if (!is_question || member->has_touched_thread || preempt_caller_is_in_handler())
        return;
    member->has_touched_thread = !member->worker->borrower;
    if (!member->outer)
        return;
    // It may be about to change what the other members, once they get threads, are to inherit.
    if (member->team_size > 1 && !load_relaxed(&member->team->nest.has_traits)) {
        traits_read(&member->microthread->traits);
        atomic_store(&member->team->nest.has_traits, true); // against traits_of_opener
    }
    // What it keeps in the thread must be safe from the outer team's other tasks.
    act_as_opener(member, bind_opener);
}
