// A task's record, and its life from creation to release.
//
// A record holds a reference to its parent's until it is released, and is released once it is complete and all its
// children's are. So the chain of parents can always be walked, and an implicit task without references has no live
// descendant: barriers and taskgroups need no counter of their own tasks.
#pragma once

#include "base/list.h"
#include "trace/trace.h"

struct context;
struct dependences;
struct settings; // the interposing layer's; immutable, and never freed
struct taskgroup;

enum task_flag {
    // From the creator.
    TASK_UNTIED = 1 << 0,
    TASK_FINAL = 1 << 1,
    TASK_CONSTRUCTED = 1 << 2, // its copy constructors ran, so it runs even if cancelled
    // The scheduler's own.
    TASK_IMPLICIT = 1 << 3,
    TASK_UNDEFERRED = 1 << 4,
    TASK_DETACHED = 1 << 5,
    TASK_DEPENDS = 1 << 6,     // it has dependences on its siblings
    TASK_IN_GROUP = 1 << 7,    // it is counted in its taskgroup, for itself and its descendants
    TASK_ORPHAN = 1 << 8,      // `parent` is a further ancestor; those between have been released
    TASK_BOUND = 1 << 9,
    TASK_EXAMINED = 1 << 10,   // its body has been checked for reasons to bind it
    TASK_HAS_TABLE = 1 << 11,  // of its children's dependences
    TASK_LARGE = 1 << 12,      // not from the pool
    TASK_REPRIORITISED = 1 << 13,
};

enum { NOT_WAITING = -1 };

struct task {
    // Set at creation.
    void (*body)(void *);
    void *data;
    struct task *parent;
    struct taskgroup *group; // the innermost one that it is in, or has opened
    const struct settings *settings;
    int priority;
    uint32_t depth;
    _Atomic uint16_t flags; // written only by the thread that runs or creates it
    uint8_t size_class;
    uint8_t bound_by; // an enum refusal
    // Set as it runs.
    uint32_t credit; // children that `balance` counts but that do not exist
    _Atomic(struct task *) below; // the task that it runs on top of

    // Children write here as they end.
    OWN_CACHE_LINE _Atomic uint64_t balance; // incomplete children, and references
    _Atomic(struct context *) waiter;
    atomic_int lends; // its urgency while it waits for its children, else NOT_WAITING
    int urgency;      // the highest priority from it down to the base of its context
    atomic_uint unmet;  // before it starts, dependences; then, if detached, its body and its event
    uint32_t access_count;
    struct dependences *table;
    union {
        struct link link;  // in a queue of prioritised tasks
        struct team *team; // once detached and started
    };
    // A struct task_trace follows if `tracing` is on, then the accesses of its dependences, then its data.
};

static inline unsigned task_flags(const struct task *task)
{
    return load_relaxed(&task->flags);
}

static inline void task_add_flags(struct task *task, unsigned flags)
{
    store_relaxed(&task->flags, (uint16_t)(task_flags(task) | flags));
}

static inline struct task_trace *trace_of(struct task *task)
{
    return (struct task_trace *)(task + 1);
}
