// Teams and their members. Neither record is ever freed: teams are kept for reuse, and a late wake-up is harmless.
#pragma once

#include "base/thread_local.h"
#include "sched/queue.h"
#include "sched/ready.h"
#include "sched/task.h"
#include "sched/workshare.h"

struct barrier_node;
struct worker;

// What a member runs, besides a priority.
enum { RUNS_NOTHING = -1 };

// Reasons for a member to leave the fast path.
enum attention {
    ATTEND_TRACING = 1 << 0,
    ATTEND_CANCELLATION = 1 << 1,
    ATTEND_GUEST = 1 << 2,
    ATTEND_INTERRUPT = 1 << 3,
};

// A place in a team.
struct member {
    // Private to its thread.
    struct task *task;
    struct context *context;
    struct team *team;
    struct worker *worker;
    unsigned number, team_size;
    atomic_uint attention;
    struct context *home;      // the context of its implicit task
    struct member *outer;      // the member whose task opened the region, on the primary thread; else the thread's last
    struct context *anchor;    // the latest suspended context with a bound task
    struct context *host;      // the context that a guest has interrupted
    uint64_t slice_end;        // of a context that runs out of turn; else 0
    uint64_t cold_starts;
    struct task *owed_parent;  // ends of children that it has not yet been told of
    uint32_t owed_children;
    unsigned last_victim, steal_round;
    uint64_t random;
    bool has_closed, has_heartbeat, is_deaf;

    struct queue queue;
    struct ready_list ready;

    // Written by its thread when they change; read by those who look for a thread to interrupt or wake.
    OWN_CACHE_LINE atomic_int runs; // the urgency of its context
    atomic_int refuses;             // an enum refusal: why that context is bound
    _Atomic(void (*)(void *)) bound_body;
    atomic_uint sleep_state;

    OWN_CACHE_LINE struct workshare_member workshare;

    struct task implicit;
    struct task_trace implicit_trace;
};

struct team {
    // Written only when they change, so that a region leaves them in every member's cache.
    struct member **members;
    unsigned capacity;
    atomic_uint size;
    bool is_initial;
    void (*summon)(struct team *);
    struct barrier_node *barrier, *closing_barrier;
    struct member *opener; // null for an outermost region on a thread that has no initial member
    atomic_bool cancelled;
    atomic_uint task_state;     // an enum team_tasks
    atomic_bool has_priorities;
    struct team *next_spare;

    // The interposing layer's. Zero in a new team, and kept from one region to the next.
    OWN_CACHE_LINE unsigned char region[2 * CACHE_LINE];

    // Read for every task, written seldom.
    OWN_CACHE_LINE atomic_int ceiling; // no queued task is more urgent
    atomic_int floor;                  // no member that could be interrupted runs anything less urgent
    atomic_int sleepers;               // members that a new task should wake
    atomic_int lock_demand;            // the urgency of those who wait for locks
    atomic_int lock_waiters;
    atomic_bool has_loans;

    struct workshare_team workshare;
};

enum team_tasks { TEAM_WITHOUT_TASKS, TEAM_SUMMONING, TEAM_WITH_TASKS };

extern HIDDEN _Thread_local struct member *running_member;

// Null on a thread that is in no region and has no initial member. Read it again after anything that may switch.
ALWAYS_INLINE struct member *this_member(void)
{
    return THREAD_LOCAL_READ(running_member);
}
