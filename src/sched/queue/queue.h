// A member's ready tasks that have not started. Anyone may take from them.
//
// Tasks without a priority lie in a ring whose newest end the owner uses without the lock. Everything else takes the
// lock, which lets it pick tasks from the middle and move them in batches. Tasks with a priority lie in a trie.
#pragma once

#include "base/spinlock.h"
#include "sched/queue/levels.h"
#include "sched/queue/task.h"

struct task_filter {
    bool (*accepts)(const struct task_filter *filter, const struct task *task);
};

struct queue {
    OWN_CACHE_LINE _Atomic int64_t tail; // written by the owner
    _Atomic int64_t head;                // written under the lock
    struct spinlock lock;
    atomic_int top; // the highest priority in the trie; 0 if it is empty
    atomic_int mail_count;
    struct task **slots;
    int64_t capacity;
    OWN_CACHE_LINE struct levels levels;
    struct list by_age; // the same tasks
    struct list mail;   // tasks without a priority from threads outside the team
    uint64_t draws;     // of random numbers, for ULMT_SHUFFLE
};

// How to choose among the tasks of one priority.
struct choice {
    const struct task_filter *filter; // null accepts all
    size_t most_looks;                // at tasks that the filter refuses
    int least_priority;
    bool newest_first; // for the owner alone
};

// Tasks start in the order of their creation, as programs expect, until a queue is long. Then the newest goes first,
// which keeps a tree of tasks from being laid out breadth first.
enum { STEAL_BATCH = 32, LONG_QUEUE = 4096 };

void queue_grow(struct queue *queue);
struct task *queue_pop_contended(struct queue *queue);
// From any thread; the task goes by its urgency.
void queue_push_locked(struct queue *queue, struct task *task);
// The most urgent task that the choice allows, or null.
struct task *queue_take(struct queue *queue, const struct choice *choice);
// For the owner: the task without a priority that should start next, or null.
struct task *queue_take_next_plain(struct queue *queue);
// Takes up to half of the tasks without a priority, oldest first. Returns how many.
size_t queue_steal_batch(struct queue *queue, struct task *batch[STEAL_BATCH]);

// How many tasks of this urgency it holds; a hint.
size_t queue_count_at(struct queue *queue, int urgency);

ALWAYS_INLINE struct task **queue_slot(struct queue *queue, int64_t index)
{
    return &queue->slots[index & (queue->capacity - 1)];
}

// A hint, unless the caller has ordered it against the push.
static inline int64_t queue_plain_count(struct queue *queue)
{
    return atomic_load(&queue->tail) - atomic_load(&queue->head);
}

static inline bool queue_has_tasks(struct queue *queue)
{
    return queue_plain_count(queue) > 0 || atomic_load(&queue->top) > 0 || atomic_load(&queue->mail_count) > 0;
}

ALWAYS_INLINE void queue_push_plain(struct queue *queue, struct task *task)
{
    int64_t tail = load_relaxed(&queue->tail);
    if (unlikely(tail - load_acquire(&queue->head) >= queue->capacity))
        queue_grow(queue);
    *queue_slot(queue, tail) = task;
    store_release(&queue->tail, tail + 1); // with the slot and the task, to whoever takes it
}

// The same for several, and sequentially consistent.
void queue_push_batch(struct queue *queue, struct task *const *tasks, size_t count);

// The newest task without a priority, or null.
ALWAYS_INLINE struct task *queue_pop_plain(struct queue *queue)
{
    int64_t newest = load_relaxed(&queue->tail) - 1;
    if (newest < load_relaxed(&queue->head))
        return NULL;
    // Against a taker's lock and its read of the tail: it sees the ring shortened, or we see its lock or its head.
    atomic_store(&queue->tail, newest);
    if (unlikely(atomic_load(&queue->lock.held) || newest < load_relaxed(&queue->head)))
        return queue_pop_contended(queue);
    return *queue_slot(queue, newest);
}
