// Teams and their members. Neither record is ever freed: teams are kept for reuse, and a late wake-up is harmless.
#pragma once

#include "base/thread_local.h"
#include "sched/core/ready.h"
#include "sched/core/task.h"
#include "sched/nested/nest.h"
#include "sched/nested/places.h"
#include "sched/queue/queue.h"
#include "sched/team/workshare.h"

struct barrier_node;
struct host;
struct strand;
struct worker;

// What a member runs, besides a priority.
enum { RUNS_NOTHING = -1 };

// Reasons for a member to leave the fast path.
enum attention {
    ATTEND_TRACING = 1 << 0,
    ATTEND_CANCELLATION = 1 << 1,
    ATTEND_GUEST = 1 << 2,
    ATTEND_FIRST_TASK = 1 << 3, // it has not yet seen a task in this region
    ATTEND_INTERRUPT = 1 << 4,
    ATTEND_FORWARD = 1 << 5, // if it cannot take the urgent task, it tells the others
    ATTEND_LOANS = 1 << 6,   // its ready contexts may have been lent a priority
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
    struct member *outer;      // the thread's member before it entered this region
    struct context *anchor;    // the innermost of the suspended contexts that limit what it may run
    uint64_t slice_end;        // of a context that runs out of turn; else 0
    struct context *cut_short; // a guest whose slice has just run out; only compared
    uint64_t cold_starts;      // tasks started at the base of a context
    struct task *owed_parent;  // has not yet been told that `owed_children` have ended
    uint64_t owed_path;        // while tracing: the longest of theirs
    uint32_t owed_children;
    uint32_t early_turns; // of contexts that had yielded, since the last cold start
    unsigned throttle_grace;
    unsigned last_victim, steal_round;
    uint64_t random;
    uint64_t spins_left;
    // While its implicit task is at a barrier: the barrier's root, and the generation that it waits in.
    _Atomic uint64_t *gate;
    uint32_t gate_generation;
    unsigned outer_bound_tasks; // of `home`, from before the region
    struct task *outer_base;
    int32_t outer_holds;                // of the opener, in the first member of a team on micro-threads
    struct strand *strand, *own_strand; // that runs it; that it has for teams on micro-threads
    struct placement placement;         // in such a team
    bool has_closed;
    bool is_forked; // in a child process, where only a scheduling point may run the tasks that it inherited
    bool is_short_of_stacks;
    bool is_helping; // its implicit task has too many children, and waits for fewer
    bool is_offered; // a task that waits for news in libc has offered the thread
    atomic_bool is_idle;

    struct queue queue;
    struct ready_list ready;

    // Written by its thread when they change; read by those who look for a thread to interrupt or wake.
    OWN_CACHE_LINE atomic_int runs; // the urgency of its context
    atomic_int refuses;             // an enum refusal: why that context is bound
    _Atomic(void (*)(void *)) bound_body;
    atomic_uint sleep_state;
    _Atomic(struct host *) host; // on which it entered
    atomic_int processor;        // on which it last looked for a victim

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
    bool is_micro;          // its members run on micro-threads
    bool is_outermost;      // its threads may host those of nested teams
    atomic_bool has_nested; // they do, or did in a recent region
    void (*summon)(struct team *);
    struct barrier_node *barrier, *closing_barrier;
    struct member *opener; // null for an outermost region on a thread that has no initial member
    atomic_bool cancelled;
    atomic_bool has_tasks;
    struct team *next_spare;

    // The interposing layer's. Zero in a new team, and kept from one region to the next.
    OWN_CACHE_LINE unsigned char region[2 * CACHE_LINE];

    // Read for every task, written seldom.
    OWN_CACHE_LINE atomic_int ceiling; // no queued task is more urgent
    atomic_int floor;                  // no member that could be interrupted runs anything less urgent
    atomic_int sleepers;               // members that a new task should wake
    atomic_int lock_demand;            // the urgency of those who wait for locks
    atomic_int lock_waiters;
    atomic_int loans; // suspended waiters that lend a priority

    struct workshare_team workshare;
    struct nest nest;
    struct team_trace trace;
};

extern HIDDEN _Thread_local struct member *running_member;

// Null on a thread that is in no region and has no initial member. Read it again after anything that may switch.
ALWAYS_INLINE struct member *this_member(void)
{
    return THREAD_LOCAL_READ(running_member);
}

// The barrier that its implicit task waits at is over, so any work that it sees comes from beyond that barrier.
static inline bool member_is_behind_gate(const struct member *member)
{
    return member->gate && (uint32_t)(atomic_load(member->gate) >> 32) != member->gate_generation;
}

static inline bool member_attends(struct member *member, unsigned notes)
{
    return load_relaxed(&member->attention) & notes;
}

static inline void member_note(struct member *member, unsigned notes)
{
    atomic_fetch_or(&member->attention, notes);
}

// Returns those of the notes that were set.
static inline unsigned member_take_notes(struct member *member, unsigned notes)
{
    return member_attends(member, notes) ? atomic_fetch_and(&member->attention, ~notes) & notes : 0;
}
