// A task's record, and its life from creation to release.
//
// A record holds a reference to its parent's until it is released, and is released once it is complete and all its
// children's are. So the chain of parents can always be walked, and an implicit task without references has no live
// descendant: barriers and taskgroups need no counter of their own tasks.
#pragma once

#include "base/list.h"
#include "tool/tool.h"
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
    TASK_DEPENDS = 1 << 6,  // it has dependences on its siblings
    TASK_IN_GROUP = 1 << 7, // it is counted in its taskgroup, for itself and its descendants
    TASK_COMPLETE = 1 << 8, // but it has live descendants
    TASK_BOUND = 1 << 9,
    TASK_EXAMINED = 1 << 10,  // its body has been checked for reasons to bind it
    TASK_HAS_TABLE = 1 << 11, // of its children's dependences
    TASK_TRUSTED = 1 << 12,   // it has declared that it keeps nothing per thread
    TASK_REPRIORITISED = 1 << 13,
    TASK_WAITS_WITH_LOCK = 1 << 14,
    TASK_KEPT = 1 << 15, // it was discarded before its event came, so its record is never reused
};

enum { NOT_WAITING = -1 };

struct task {
    void (*body)(void *);
    void *data;
    struct task *parent;     // once it is complete, perhaps a further ancestor
    struct taskgroup *group; // the innermost one that it is in, or has opened
    const struct settings *settings;
    int priority;
    // Until it starts, its priority or a higher one donated to it. Then the highest from it to the base of its context.
    int urgency;
    uint32_t depth;         // generations from its implicit task, as far as they can be counted
    _Atomic uint16_t flags; // written only by the thread that runs or creates it
    uint8_t size_class;     // 0 if it is not from the pool
    uint8_t bound_by;       // an enum refusal
    // From here on, fields are set when it starts or when they are first needed.
    uint32_t credit;    // children that `balance` counts but that do not exist
    atomic_int donates; // its urgency while it waits for its children, else NOT_WAITING

    // Children write here as they end.
    OWN_CACHE_LINE _Atomic uint64_t balance; // incomplete children, and references
    union {
        struct link by_age; // among a queue's tasks with a priority
        struct {
            struct context *context;
            struct task *below; // the task that it runs on top of
        };
    };
    atomic_uint unmet;            // dependences
    atomic_uint unfinished_parts; // of a detached task
    struct dependences *table;
    struct taskgroup *created_in; // `group` as it was at first, which others may read
    union {
        struct link link; // in a queue, under its lock
        struct {
            struct team *team;     // of a detached task whose body has ended
            struct task *landmark; // of a deep task: its nearest ancestor that is not deep
        };
    };
    // The records of its observers follow, then the accesses of its dependences, then its data.
};

struct taskgroup {
    struct taskgroup *outer;
    struct task *owner;
    void *reductions;     // the interposing layer's; null at first
    bool is_implied;      // by a worksharing reduction: `cancel taskgroup` means the one outside it
    bool may_need_elders; // its tasks may depend on siblings that were created before it
    // In an interruptible function, which cannot be abandoned until the owner too has heard that its children are gone.
    bool ends_with_family;
    atomic_bool cancelled;

    OWN_CACHE_LINE atomic_uint_fast64_t open; // the owner's children in it whose records are not yet released
    struct context *context;                  // the owner's
    atomic_int donates;                       // as in a task
};

// A task counts its children in `balance` ahead of time, CREDIT_STEP at once, and a child that it runs itself gives the
// credit back. So neither costs an atomic operation.
#define BALANCE_CHILD UINT64_C(1)
#define BALANCE_REFERENCE (UINT64_C(1) << 32)
#define BALANCE_BOTH (BALANCE_CHILD + BALANCE_REFERENCE)
enum { CREDIT_STEP = 64 };
// What a detached task has yet to finish. The creator of an undeferred one waits for the event.
enum { PART_BODY = 1, PART_EVENT = 2, PART_CREATOR = 4 };

// These two are for the task itself to ask.
static inline uint32_t task_incomplete_children(struct task *task)
{
    return (uint32_t)atomic_load(&task->balance) - task->credit;
}

static inline bool task_has_descendants(struct task *task)
{
    return atomic_load(&task->balance) != BALANCE_REFERENCE + task->credit * BALANCE_BOTH;
}

static inline unsigned task_flags(const struct task *task)
{
    return load_relaxed(&task->flags);
}

static inline void task_add_flags(struct task *task, unsigned flags)
{
    store_relaxed(&task->flags, (uint16_t)(task_flags(task) | flags));
}

static inline void task_remove_flags(struct task *task, unsigned flags)
{
    store_relaxed(&task->flags, (uint16_t)(task_flags(task) & ~flags));
}

// Another core wrote the record last.
static inline void task_prefetch(const struct task *task)
{
    for (size_t line = 0; line < 3; line++)
        prefetch_for_write((const char *)task + line * CACHE_LINE);
}

static inline struct task_trace *trace_of(struct task *task)
{
    return (struct task_trace *)(task + 1);
}

static inline struct tool_task *tool_of(struct task *task)
{
    return (struct tool_task *)(trace_of(task) + 1);
}

// With those two, if they are in use.
static inline size_t task_header_size(void)
{
    if (likely(!tracing))
        return sizeof(struct task);
    return sizeof(struct task) + sizeof(struct task_trace) + (has_tool ? sizeof(struct tool_task) : 0);
}
