// Making ready work known: waking a member that sleeps, or interrupting the one whose work is least urgent.
//
// Two bounds keep this cheap. No queued task is above the team's `ceiling`, and no member runs below its `floor`.
// Whoever moves one outwards then reads the other side, with sequential consistency, so an urgent task and a member
// that turns to lesser work cannot miss each other.
#pragma once

#include "sched/core/idle.h"

struct arrival {
    int urgency;
    bool is_movable;
    bool needs_another; // than its own member, even if that is idle
};

// Queues a task without a priority on the running member. A fence here would be a quarter of a small task's cost.
// Without one, the pusher and a member that is just falling asleep can miss each other, so sleep_once looks a second
// time.
ALWAYS_INLINE void announce_plain(struct member *member, struct task *task)
{
    queue_push_plain(&member->queue, task);
    signal_fence();
    if (unlikely(load_relaxed(&member->team->sleepers) > 0))
        idle_wake_one(member->team, member->number);
}

// Queues any task. `member` is null on a thread outside the team.
void announce_task(struct team *team, struct member *member, struct task *task);
// A context has joined the member's ready list.
void announce_context(struct member *member, struct arrival arrival);
// One of its ready contexts needs its thread, and is stranded.
void announce_swap(struct member *member);
// A waiter of this urgency has begun to donate it.
void announce_donation(struct member *donor, int urgency);
// The member cannot take the urgent work that it was interrupted for.
void announce_to_others(struct member *member);

// For a member that has looked for work: what it was chosen for may still be queued.
static inline void pass_request_on(struct member *member)
{
    if (unlikely(member_take_notes(member, ATTEND_FORWARD)))
        announce_to_others(member);
}

// These two are for the handler, when the running task's frames keep more urgent work waiting. Neither takes a lock.
void pass_request_on_from_hook(void);
// In the program's code: the body of such a task, if nothing binds it. Else null.
const void *outranked_body(void);

// Tells the team how urgent the member's running context is, and whether it is bound.
void publish_running(struct member *member);
// The same for a member that is about to look for work.
void publish_vacancy(struct member *member);
// The same for one that is about to lend its thread to a member of a nested team.
void publish_borrower(struct member *member, int priority);

// The highest priority among the team's queued tasks, and the member that has it. Lowers the ceiling to match.
int team_top_priority(struct team *team, struct member *looker, struct member **holder);

// Whether work more urgent than this waits, here or anywhere in the team.
static inline bool member_is_outranked(struct member *member, int urgency)
{
    struct member *holder = NULL;
    return atomic_load(&member->ready.top) > urgency || (atomic_load(&member->team->ceiling) > urgency &&
                                                         team_top_priority(member->team, member, &holder) > urgency);
}

// Counts an urgent task that waits because of what the member has published that it runs, and explains the first.
void report_refusal(enum refusal reason, const struct member *member);
