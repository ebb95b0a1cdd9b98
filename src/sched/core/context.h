// A context is a stack with the tasks on it: the micro-thread. Its record is never freed.
#pragma once

#include "ctx/fiber.h"
#include "sched/core/team.h"

enum context_state { CONTEXT_RUNNING, CONTEXT_WAITING, CONTEXT_READY };

struct context {
    struct fiber fiber;
    struct task *base; // the first task on it; null while it has none
    struct context *next_free;
    struct section *section; // the innermost interruptible one, or null
    struct section *outermost_section;
    unsigned bound_tasks;
    unsigned pins;          // reasons why it must stay on its thread
    unsigned gang_requests; // open calls of ulmt_gang_begin
    unsigned open_regions;  // on micro-threads, whose first members run on its stack
    unsigned polls;         // yields and sleeps
    unsigned preemptions;   // for ULMT_PROMOTE

    bool is_out_of_turn;   // it runs although more urgent work is ready
    bool keeps_stuck_time; // it was a guest that had to leave

    // Set when it is suspended.
    struct task *task; // the topmost
    int32_t holds;
    bool is_counted;    // among its member's suspended contexts
    bool is_unbound;    // so it may run as a guest, or be adopted
    bool is_migratable; // to any idle member, at once
    bool is_anchored;
    bool allows_nothing; // as an anchor
    bool allows_only_awaited;
    struct task *anchor_task;
    struct context *outer_anchor;

    // Shared with those who wake or adopt it. From `link` on, under the lock of its member's ready list.
    OWN_CACHE_LINE atomic_uint state;
    atomic_bool is_on_thread; // its stack is still in use
    _Atomic(struct member *) member;
    struct link link, sleeper_link;
    int urgency;
    bool
        is_behind; // it has yielded, and cold tasks of its priority go first until its member's `cold_starts` is `turn`
    uint64_t turn;
    uint64_t deadline;    // 0 unless it is among the sleepers
    uint64_t ready_since; // or 0, until the first look by a rescuer
    unsigned stuck_slices;
    uint64_t stuck_since; // the same, but kept across slices in which it could do nothing
};

// From any thread, at any time: a context that does not wait is left alone, and one that does checks its wait again.
void context_wake(struct context *context);

// Makes sure that context_for_task will have a stack. False if none can be had now.
bool context_reserve(struct worker *worker);
// A context that will run the task when it is switched to.
struct context *context_for_task(struct member *member, struct task *task);
// Returns, on the member that is returned, when the running context is switched to again.
struct member *context_switch(struct member *member, struct context *to);

// Hands the worker's free contexts to the shared pool.
void contexts_release(struct worker *worker);
void contexts_unmap_free(void);
void contexts_after_fork(void);

// Counts a yield or a sleep. Every so often, the work that the context would keep waiting gets its turn.
static inline bool keeps_polling(struct context *context)
{
    enum { POLLS_PER_TURN = 16 };
    return ++context->polls % POLLS_PER_TURN == 0;
}

static inline void context_mark_bound(struct context *context, struct task *task, enum refusal reason)
{
    task->bound_by = (uint8_t)reason;
    task_add_flags(task, TASK_BOUND);
    context->bound_tasks++;
}
