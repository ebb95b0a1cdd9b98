#include "sched/outranked.h"

#include "sched/nested.h"

// Unlike member_is_outranked, it only reads.
static bool has_more_urgent_work(const struct member *member)
{
    int urgency = member->task->urgency;
    bool has = load_relaxed(&member->ready.top) > urgency;
    for (unsigned number = 0; !has && number < member->team_size; number++)
        has = load_relaxed(&member->team->members[number]->queue.top) > urgency;
    return has;
}

const void *outranked_body(void)
{
    for (const struct member *member = this_member(); member && member->task; member = outer_on_strand(member))
        if (!member->context->bound_tasks && has_more_urgent_work(member))
            return member->task->body;
    return NULL;
}
