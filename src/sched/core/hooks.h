// Every call from a lower folder of the scheduler to a higher one. sched/start.c has the table.
#pragma once

#include "sched/core/context.h"

struct wait;

// What the running code is about to do with its thread.
enum touch {
    TOUCH_LASTING, // and later regions with its body will too
    TOUCH_WAITING, // it sleeps at one of OpenMP's waits
    TOUCH_ONCE,    // it runs an initialiser, or waits for one
    TOUCH_BLOCKING // as the first, unless a system library is in the middle of a call
};

struct sched_hooks {
    // sched/task
    void (*prefetch_dependences)(struct task *task);
    void (*show_successors)(struct task *task);
    void (*release_dependences)(struct team *team, struct member *member, struct task *task);
    void (*free_dependences)(struct worker *worker, struct task *parent);
    bool (*sections_want_interrupt)(const struct context *context);
    struct member *(*check_sections)(struct member *member);
    void (*resume_sections)(struct member *member);

    // sched/spare
    void (*count_lock_of_spare)(struct member *member, int change);

    // sched/nested. All but the last are called only for a team with `has_microthreads`.
    bool (*wants_switch)(struct member *member, struct wait *wait, const struct spin *spin);
    bool (*switch_while_waiting)(struct member *member, struct wait *wait);
    bool (*lend_at_dock)(struct team *team, const struct dock *dock, unsigned number, const struct spin *spin,
                         bool takes);
    void (*run_invited)(struct member *member);
    void (*passed_barrier)(struct microthread *borrower);
    void (*wake_microthread)(struct microthread *micro);
    void (*leave_borrowed_thread)(enum touch touch);
    void (*touch_thread)(struct member *member, bool is_question);
    void (*act_as_opener)(struct member *first, void (*action)(struct member *opener));
    bool (*nested_wants_interrupt)(struct member *member);
    void (*nested_at_safe_point)(struct member *member);
    bool (*look_at_microthreads)(struct team *root, bool is_periodic);

    // As a thread that has been in teams exits; `is_last` if only our own threads are left.
    void (*release_worker)(struct worker *worker, bool is_last);
};

extern HIDDEN const struct sched_hooks sched_hooks;

// The member's context runs again, perhaps on another thread. The member may be null.
static inline void sections_resume(struct member *member)
{
    if (member && unlikely(member->context->section))
        sched_hooks.resume_sections(member);
}
