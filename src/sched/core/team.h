// Teams and their members. Neither record is ever freed: teams are kept for reuse, and a late wake-up is harmless.
#pragma once

#include "base/thread_local.h"
#include "ctx/registers.h"
#include "sched/core/nesting.h"
#include "sched/core/ready.h"
#include "sched/core/region_record.h"
#include "sched/core/roster.h"
#include "sched/core/spin.h"
#include "sched/core/workshare_record.h"
#include "sched/queue/queue.h"
#include "sched/queue/task.h"

struct barrier_node;
struct dock;

struct worker;

// What a member runs, besides a priority.
enum { RUNS_NOTHING = -1 };

// Reasons for a member to leave the fast path.
enum attention {
    ATTEND_TRACING = 1 << 0,
    ATTEND_CANCELLATION = 1 << 1,
    ATTEND_SPARE = 1 << 2,
    ATTEND_FIRST_TASK = 1 << 3, // it has not yet seen a task in this region
    ATTEND_INTERRUPT = 1 << 4,
    ATTEND_FORWARD = 1 << 5,   // if it cannot take the urgent task, it tells the others
    ATTEND_DONATIONS = 1 << 6, // its ready contexts may have a donated priority
    ATTEND_SWAP = 1 << 7,      // a context that needs its thread is stranded
    ATTEND_CLAIMS = 1 << 8,    // it is shared, and a task may be bound from its start
    ATTEND_SHUFFLE = 1 << 9,
};

enum { PRIORITY_TALLIES = 16 };
enum { TASKS_PER_THREAD = 64 }; // the creator's bound, as on libgomp

// The contexts that a member has set aside (aside.h), and who has its number (claim.h). Under the lock of its ready
// list.
struct aside {
    OWN_CACHE_LINE atomic_int count; // whether they wait, are ready or run on a spare
    atomic_int limit_count, spare_count;
    _Atomic(struct context *) user; // of the number, while `count` is not 0
    struct list limits;             // oldest first
    int at_locks, tied;             // among those
    uint64_t suspensions;           // the member's own count
    struct sorted keepers;          // those that have first call on the member, by seniority
    uint64_t runner_since;          // `aside_since` of the running context, if it has that too; else 0
    int runner_urgency;             // with it, since the member publishes `runs` only after it has dropped the lock
    struct list spares;
    atomic_uint turn; // changes when those that wait for the number should try again
    atomic_bool has_waiters;
    atomic_bool has_backlog, awaits_spare; // more are stranded than spares have taken; one is on its way
    atomic_int by_priority[PRIORITY_TALLIES];
};

// How many more tasks of a priority a member may queue before it counts again.
struct room {
    int priority, left;
    size_t others;       // the other members' tasks of that priority
    uint64_t counted_at; // by trace_clock
};

// A tied task that has been yielding or sleeping, and the counts when that was first seen.
struct poller {
    const struct task *task;
    uint64_t since, processor_time, polls, completions;
};

// What the monitor saw of a member's thread at its last look.
struct sample {
    uint64_t time, polls;
    enum activity { ACTIVITY_COMPUTES, ACTIVITY_WAITS, ACTIVITY_IS_BLOCKED } activity;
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
    unsigned unasked;             // TASK_UNTIED until it has asked in this region, else 0
    struct task *idle_records;    // for task_run_plain, linked by their `data`
    struct member *principal;     // itself, unless it is a spare
    struct context *home;         // the context of its implicit task
    struct context *upper, *idle; // null until they are needed
    struct member *outer;         // the thread's member before it entered this region
    struct context *pinned;       // the innermost of its suspended contexts that have a bound task
    struct room rooms[8];         // the first is for priority 0
    struct float_modes modes;     // of its implicit task, which tasks on other stacks start with
    _Atomic uint64_t completions, polls;
    uint64_t cold_starts;     // tasks started at the base of a context
    struct task *owed_parent; // has not yet been told that `owed_children` have ended
    uint64_t owed_path;       // while tracing: the longest of theirs
    uint32_t owed_children;
    uint32_t early_turns; // of contexts that had yielded, since the last cold start
    unsigned last_victim, steal_round;
    unsigned glances; // how far from itself the last one went
    uint64_t random;
    struct spin spin;
    // While its implicit task is at a barrier: the barrier's root, and the generation that it waits in.
    _Atomic uint64_t *gate;
    uint32_t gate_generation;
    unsigned outer_bound_tasks; // of `home`, from before the region
    struct task *outer_base;
    int32_t outer_holds;             // of the opener, in the first member of a team on micro-threads
    struct microthread *microthread; // for such teams; null until then
    struct context *own_context;     // in that record
    struct placement placement;      // if places exist
    bool has_touched_thread;         // in a team on micro-threads: it has one for good
    bool has_closed;
    bool is_forked; // in a child process, where only a scheduling point may run the tasks that it inherited
    bool is_short_of_stacks;
    bool has_found_queue_full; // as a creator, since it last caught up
    bool has_used_priority;    // as a creator, in this region
    bool is_helping;           // its implicit task has too many children, and waits for fewer
    atomic_bool is_idle;
    atomic_uint raised_flags;        // floating-point exceptions that its implicit task has yet to be given
    struct register_image *settings; // its thread's, for spares
    struct poller poller;

    // Of a spare. The first two are under the lock of its principal's ready list.
    struct context *carried;
    struct link spare_link;
    atomic_bool is_recalled;

    struct queue queue;
    struct ready_list ready;
    struct aside aside;
    struct run_queue run_queue;

    // Written by its thread when they change; read by those who look for a thread to interrupt or wake.
    OWN_CACHE_LINE atomic_int runs; // the urgency of its context
    atomic_int refuses;             // an enum refusal: why that context is bound
    _Atomic(void (*)(void *)) body; // of its topmost bound task, or else of the topmost
    _Atomic cause_id bound_by;      // of that bound task, if `tracing` is on
    atomic_uint sleep_state;
    atomic_bool has_entered; // ever, so that `worker` is set
    atomic_int processor;    // on which it last looked for a victim

    OWN_CACHE_LINE struct sample sample;

    OWN_CACHE_LINE struct workshare_member workshare;

    struct task implicit;
    struct task_trace implicit_trace;
    struct tool_task implicit_tool;
};

struct team {
    // Written only when they change, so that a region leaves them in every member's cache.
    struct member **members;
    unsigned capacity;
    atomic_uint size;
    bool is_initial;
    bool is_micro;                // its members run on micro-threads
    bool is_outermost;            // its threads may be lent to those
    atomic_bool has_microthreads; // it is one of the first, or one of the second that has had such a team inside it
    void (*summon)(struct team *);
    struct dock *dock; // unless it is on micro-threads
    struct barrier_node *barrier, *closing_barrier;
    struct member *opener; // null for an outermost region on a thread that has no initial member
    atomic_bool cancelled;
    atomic_bool has_tasks;
    atomic_bool has_asked;   // for more than libgomp gives, in this region
    bool is_watched;         // by the monitor, from the first such region on
    struct worker *taken_by; // from the pool
    struct team *next_spare, *next_watched;

    OWN_CACHE_LINE struct region region; // zero in a new team, and kept from one region to the next

    // Read for every task, written seldom.
    OWN_CACHE_LINE atomic_int ceiling; // no queued task is more urgent
    atomic_int floor;                  // no member that could be interrupted runs anything less urgent
    atomic_int sleepers;               // members that a new task should wake
    atomic_int lock_demand;            // the urgency of those who wait for locks
    atomic_int lock_waiters;
    atomic_int donations;  // suspended waiters that donate a priority
    atomic_uint doublings; // of the creator's bounds
    atomic_bool is_at_bound;

    OWN_CACHE_LINE atomic_int prompt; // ready contexts that any member should take before a new task
    atomic_int on_spares;             // contexts
    // The monitor's: the counts at its last look, and for how many looks all tasks have only waited.
    OWN_CACHE_LINE struct stall {
        uint64_t starts, completions;
        unsigned looks, looks_without_stack;
        bool wants_member; // some context that is ready, or on a spare, has long been waiting for one
    } stall;

    struct workshare_team workshare;
    struct nest nest;
    struct team_trace trace;
    struct tool_region tool;
    struct roster_link counted;
};

extern HIDDEN _Thread_local struct member *running_member;

// Null on a thread that is in no region and has no initial member. Read it again after anything that may switch.
ALWAYS_INLINE struct member *this_member(void)
{
    return THREAD_LOCAL_READ(running_member);
}

static inline unsigned active_level_of(const struct member *member)
{
    return member->team->region.active_levels_outside + (member->team_size > 1);
}

static inline bool member_is_spare(const struct member *member)
{
    return member->principal != member;
}

// The opener, if the member is the first of a team on micro-threads. The two share a stack.
static inline struct member *member_below(const struct member *member)
{
    return member->team->is_micro ? member->outer : NULL;
}

// The one whose stack it is: a micro-thread's own member, or one of an outermost team.
static inline struct member *lowest_member(const struct member *member)
{
    while (member && member_below(member))
        member = member_below(member);
    return (struct member *)member;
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
