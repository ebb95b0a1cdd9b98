#include "sched/outranked.h"

#include "preempt/preempt.h"
#include "sched/announce.h"
#include "sched/nested.h"

static int top_queued(const struct member *member)
{
    int top = 0;
    for (unsigned number = 0; number < member->team_size; number++) {
        int other = load_relaxed(&member->team->members[number]->queue.top);
        top = other > top ? other : top;
    }
    return top;
}

// Unlike member_is_outranked, it only reads.
static bool has_more_urgent_work(const struct member *member)
{
    return load_relaxed(&member->ready.top) > member->task->urgency || top_queued(member) > member->task->urgency;
}

const void *outranked_body(void)
{
    for (const struct member *member = this_member(); member && member->task; member = outer_on_strand(member))
        if (!member->context->bound_tasks && has_more_urgent_work(member))
            return member->task->body;
    return NULL;
}

void outranked_pass_on(void)
{
    struct member *member = this_member();
    // An explicit task keeps the team from ending meanwhile.
    if (!member || !member->task || (task_flags(member->task) & TASK_IMPLICIT) ||
        !member_take_notes(member, ATTEND_FORWARD))
        return;
    int urgency = top_queued(member);
    for (unsigned number = 0; urgency && number < member->team_size; number++) {
        struct member *other = member->team->members[number];
        if (other != member && !atomic_load(&other->is_idle) && member_is_interruptible_for(other, urgency)) {
            member_note(other, ATTEND_INTERRUPT);
            preempt_request_from_hook(other->worker->target);
        }
    }
}
