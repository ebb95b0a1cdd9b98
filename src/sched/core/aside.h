// The one rule for setting a task aside: what its thread may start meanwhile.
//
// On libgomp a thread has one chain of tasks under way, and programs size their memory and their pools by that. So a
// thread starts more only where the program has asked for it:
//
//     the task is suspended     its thread may start                               for how many such tasks
//     anywhere                  a more urgent task                                 one per priority
//     at a lock                 any task if it is untied, else an untied one       one
//     at a join or a yield      an untied task; at a join, its descendants too     one, for the untied
//     the same, or in a call    any task, if it is untied itself                   the creator's bound
//
// A member may resume its own contexts whatever else is suspended, since that puts nothing more under way. It takes
// another member's tied task only where it might start one. A bound task is never set aside: it is pinned, and
// limits all of these.
#pragma once

#include "base/options.h"
#include "sched/core/context.h"

// Where the running context is, which decides how closely its frames must be looked at.
enum point {
    AT_SAFE_POINT, // they have been
    AT_CALL,       // of the library, from any code
    AT_DEAD_END,   // the same, but it cannot go on on this thread, so only what would surely break forbids a move
};

// The one decision: why the running context may not be set aside, or NO_REFUSAL. If it is suspended all the same, it is
// pinned, by the task that `*pinning` then names. `pinning` may be null.
enum refusal aside_refusal(struct member *member, enum point point, struct task **pinning);

// It is untied, or counts as such.
static inline bool task_gives_way(const struct task *task)
{
    return (task_flags(task) & TASK_UNTIED) || options.tied == TIED_RELAXED;
}

static inline uint8_t tally_of(int priority)
{
    return (uint8_t)((unsigned)priority % PRIORITY_TALLIES);
}

// The running context, with its `task`, `holds` and `scope` set, is pinned or is set aside.
void aside_begin(struct member *member, enum point point);
// The same on a spare, where it is set aside already, but for another reason.
void aside_begin_on_spare(struct member *spare);
// It runs on this member again. False if it must wait for the member's number after all.
bool aside_end(struct member *member);
// Under the lock of its member, which has no more to do with it.
void aside_remove(struct context *context);
// Under that lock: it may be waiting for a newcomer, and so no longer keeps its member from one.
void aside_stop_keeping(struct context *context);

enum { MOST_RULES = 8 };

// Accepts the tasks that a member may start now.
struct admission {
    struct task_filter filter;
    const struct member *member;
    const struct task *only_below; // if set, only its descendants
    unsigned count;
    struct rule {
        const struct task *ancestor;
        uint32_t ancestor_depth;
        int urgency;
        bool admits_all, admits_untied;
    } rules[MOST_RULES]; // newest first
};

// Null if it would accept every task.
const struct task_filter *admission_of(struct member *member, const struct task *only_below, struct admission *room);

// Hints, for the member's own thread.
static inline bool member_has_limits(const struct member *member)
{
    return load_relaxed(&member->aside.limit_count) || load_relaxed(&member->aside.user);
}

static inline bool member_has_suspended(const struct member *member)
{
    return load_relaxed(&member->aside.count) || member->pinned;
}
