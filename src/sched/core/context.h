// A context is a stack with the tasks on it. Its record is never freed.
//
// A member's `home` runs its implicit task, on the thread's own stack. Deferred tasks run above that, on the same stack
// but under a record of their own (upper.h), or on a stack from the pool.
#pragma once

#include "base/message.h"
#include "ctx/fiber.h"
#include "sched/core/roster.h"
#include "sched/core/team.h"

//     RUNNING -> WAITING   by itself, in wait_until
//     RUNNING -> READY     by itself, when it is preempted, yields or wants another thread
//     WAITING -> READY     by any thread, in context_wake
//     WAITING -> RUNNING   by itself, if it turns out to need no waker
//     READY   -> RUNNING   by the member or spare that takes it from its member's list
enum context_state { CONTEXT_RUNNING, CONTEXT_WAITING, CONTEXT_READY };

// Why a context is suspended. aside.c has what its member may do meanwhile.
enum wait_scope {
    SCOPE_JOIN, // taskwait, the end of a taskgroup, a dependence
    SCOPE_BARRIER,
    SCOPE_YIELD,
    SCOPE_LOCK,
    SCOPE_SLEEP,
    SCOPE_BLOCKED, // in a call
    SCOPE_CREATOR, // it waits for the task that it has just created
    SCOPE_URGENT,  // it makes way for more urgent work
    SCOPE_NOTHING, // any other wait
};

// What it must have of a member before it can go on; claim.h.
enum need { NEEDS_NOTHING, NEEDS_LOCK, NEEDS_NUMBER, NEEDS_THREAD };

// Which tasks its member may start while it is suspended.
struct limit {
    struct link link;
    const struct task *ancestor; // its descendants. Only compared, since the task may end on another thread.
    uint32_t ancestor_depth;
    int urgency; // and those that are more urgent
    bool is_listed;
    bool admits_untied, is_tied, is_at_lock, is_of_creator;
};

// A semaphore or a range of a file that the topmost task has taken; taken.h.
struct taken {
    uintptr_t name;
    int64_t start, end;
};
enum { MOST_TAKEN = 4 };

struct context {
    struct fiber fiber;
    struct task *base; // the first task on it; null while it has none
    struct context *next_free;
    const struct wait_note *note; // of the innermost wait on it, or null
    struct roster_link counted;
    struct section *section; // the innermost interruptible one, or null
    struct section *outermost_section;
    unsigned bound_tasks;
    unsigned gang_requests;         // open calls of ulmt_gang_begin
    unsigned polls;                 // yields and sleeps
    unsigned preemptions;           // for ULMT_PROMOTE
    uint64_t aside_since;           // when its base task was first set aside, by trace_clock; else 0
    struct context *creator;        // that waits for its base task, or null
    struct context *created;        // for which it waits as such a creator,
    unsigned created_at;            // since this look of the monitor
    struct context *passes_back_to; // before its base task starts, which must not run on this thread; standstill.h
    unsigned creators;              // that wait below it, or further off, for the tasks that they could not queue
    atomic_uint tasks_ended;        // at its base, for such a creator
    bool is_upper;                  // it lies on a home's stack
    bool is_under_tasks;            // of the first member of a team that it has opened; they keep it on its thread
    bool is_out_of_turn;            // it runs although more urgent work is ready

    struct member *lock_owner; // the spare on which it took POSIX locks that it still holds, or null
    unsigned owned_locks;
    unsigned owned_streams; // that it has locked on its spare, which it cannot leave meanwhile
    unsigned taken_count;
    struct taken taken[MOST_TAKEN];
    char *loader_error; // for dlerror
    bool has_loader_error;
    bool has_called_loader; // to load or unload, which runs code of the program's
    bool expects_jump;      // from a handler, out of its next blocking call, which must then be on its thread
    bool is_owed_sigpipe;

    // Set when it is suspended.
    struct task *task; // the topmost
    int32_t holds;
    enum wait_scope scope;
    uint64_t sequence; // among its member's suspensions
    bool is_pinned;
    bool allows_nothing; // while it is pinned
    bool allows_only_awaited;
    struct task *pinning_task;
    struct context *outer_pinned;
    struct wait *wait; // while it is in wait_once
    _Atomic(enum need) need;
    unsigned needs_since; // by monitor_looks

    // Shared with those who wake or take it. From `node` on, under the lock of its member's ready list.
    OWN_CACHE_LINE _Atomic(enum context_state) state;
    atomic_bool is_on_thread;   // its stack is in use
    atomic_bool is_interrupted; // its sleep, by a signal of the program's
    _Atomic(struct member *) member;
    _Atomic(struct member *) spare; // that runs it in that member's name, or null
    struct microthread *parked;     // which stops as a whole while the context waits; else null
    struct sorted_node node, sleeper_node, keeper_node;
    struct limit limit;
    int urgency;
    bool is_listed;  // among the ready
    bool is_movable; // as it was listed
    bool is_prompt;  // and counted among its team's `prompt`
    bool is_behind;  // it has yielded, and cold tasks of its priority go first until `cold_starts` is `turn`
    bool is_aside, is_keeper;
    bool wants_full_weight; // of a spare, at once
    uint8_t tally;          // which of its member's `by_priority` counts it
    uint64_t turn;
    uint64_t deadline;   // 0 unless it is among the sleepers
    unsigned ready_look; // monitor_looks as it became ready

    OWN_CACHE_LINE char error_text[CACHE_LINE], signal_text[CACHE_LINE]; // for strerror and strsignal
};

// Fails if the state is no longer `from`. Only a context that waits can be found changed by another thread.
static inline bool context_end_wait(struct context *context, enum context_state to)
{
    enum context_state from = CONTEXT_WAITING;
    return atomic_load(&context->state) == from && atomic_compare_exchange_strong(&context->state, &from, to);
}

static inline void context_change_state(struct context *context, enum context_state from, enum context_state to)
{
    ASSERT(from != CONTEXT_WAITING && from != to && load_relaxed(&context->state) == from);
    // Sequentially consistent for a waiter: its waker sees it waiting, or it sees the wait over.
    atomic_store_explicit(&context->state, to, to == CONTEXT_WAITING ? memory_order_seq_cst : memory_order_relaxed);
}

// From any thread, at any time: a context that does not wait is left alone, and one that does checks its wait again.
void context_wake(struct context *context);

// Makes sure that context_for_task will have a stack. False if none can be had now.
bool context_reserve(struct worker *worker);
// A context that will run the task when it is switched to.
struct context *context_for_task(struct member *member, struct task *task);
// Makes sure that the member has `idle`, a context to which it can retire from a stack that another thread needs.
bool context_reserve_idle(struct member *member);
// Returns, on the member that is returned, when the running context is switched to again.
struct member *context_switch(struct member *member, struct context *to);
// The running context's answer to dlerror, given the thread's. It lasts until the next.
char *context_loader_error(struct context *context, const char *fresh);

// The running code goes on under another record, on the same stack.
static inline void context_take_over_stack(struct context *to, struct context *from)
{
    to->fiber = from->fiber;
    fiber_rename(&to->fiber);
    if (unlikely(from->has_loader_error))
        to->has_loader_error = context_loader_error(to, context_loader_error(from, NULL));
}

// Hands the worker's free contexts to the shared pool.
void contexts_release(struct worker *worker);
void contexts_unmap_free(void);
void contexts_after_fork(void);

// In a call of the program's, as against one of OpenMP's waits.
static inline bool scope_is_call(enum wait_scope scope)
{
    return scope == SCOPE_SLEEP || scope == SCOPE_BLOCKED;
}

// Another thread may run it, once its stack is free.
static inline bool context_is_movable(const struct context *context)
{
    return context->is_aside && !context->is_under_tasks;
}

// After this many yields and sleeps a task is taken to be polling.
enum { POLLS_PER_TURN = 16 };

// Counts a yield or a sleep. Every so often, the work that the context would keep waiting gets its turn.
static inline bool keeps_polling(struct member *member)
{
    store_relaxed(&member->polls, load_relaxed(&member->polls) + 1);
    return ++member->context->polls % POLLS_PER_TURN == 0;
}

static inline void context_mark_bound(struct context *context, struct task *task, enum refusal reason)
{
    task->bound_by = (uint8_t)reason;
    task_add_flags(task, TASK_BOUND);
    context->bound_tasks++;
}
