#include "sched/binding.h"

#include "preempt/preempt.h"
#include "sched/anchor.h"
#include "sched/announce.h"
#include "sched/rescue.h"

void bind_running_task(enum refusal reason)
{
    struct member *member = this_member();
    if (!member || !member->task || (task_flags(member->task) & TASK_BOUND))
        return;
    while (unlikely(member_attends(member, ATTEND_GUEST)))
        member = guest_leave(member);
    context_mark_bound(member->context, member->task, reason);
    publish_running(member);
}

void pin_running_context(void)
{
    struct member *member = this_member();
    if (member)
        member->context->pins |= 1;
}

void prepare_to_lock(void)
{
    guest_wait_for_leave(false);
}
