// Waiters queue in a table by the lock's address, since the lock itself has four bytes.
//
// A lock is never handed over: those woken try again. An unlock wakes one waiter that blocks its thread, which will
// run at once, and all that are suspended, since any one of them may have to wait long for its thread. Each of those
// costs the unlock no more than the suspension cost the waiter.
#include "sched/task/lock.h"

#include "base/futex.h"
#include "sched/core/dispatch.h"
#include "sched/core/idle.h"
#include "sched/core/rescue.h"
#include "sched/core/wait.h"
#include "sched/core/worker.h"

#include <string.h>

enum { BUCKETS = 256, SHORT_SPIN = 256, MOST_BACKOFF = 64, WAKE_BATCH = 32 };

struct waiter {
    struct wait wait;
    struct link link;
    atomic_uint *lock;
    struct context *context; // null on a thread outside any team
    atomic_uint is_woken;
    bool is_queued, blocks_thread;
};

static struct bucket {
    OWN_CACHE_LINE struct spinlock lock;
    struct list waiters;
} buckets[BUCKETS];

THREAD_LOCAL bool locks_need_leave;

static struct bucket *bucket_of(const atomic_uint *lock)
{
    return &buckets[((uintptr_t)lock * UINT64_C(0x9e3779b97f4a7c15)) >> 56];
}

static bool take_if_free(atomic_uint *lock, unsigned state)
{
    unsigned expected = LOCK_FREE;
    return load_relaxed(lock) == LOCK_FREE && atomic_compare_exchange_strong(lock, &expected, state);
}

bool lock_try(atomic_uint *lock)
{
    if (unlikely(THREAD_LOCAL_READ(locks_need_leave)))
        guest_wait_for_leave(true);
    if (!take_if_free(lock, LOCK_HELD))
        return false;
    preempt_hold(HOLD_LOCK);
    return true;
}

static bool is_woken(struct wait *wait)
{
    return atomic_load(&((struct waiter *)wait)->is_woken);
}

// Queues the waiter unless the lock has been released meanwhile.
static void enlist(struct wait *wait, struct context *context)
{
    struct waiter *waiter = (struct waiter *)wait;
    struct bucket *bucket = bucket_of(waiter->lock);
    spinlock_take(&bucket->lock);
    waiter->context = context;
    waiter->blocks_thread = !context || context->is_anchored;
    if (!waiter->is_queued) {
        unsigned state = LOCK_HELD;
        // An unlock that sees the mark takes the bucket's lock, and so finds the waiter.
        waiter->is_queued = atomic_compare_exchange_strong(waiter->lock, &state, LOCK_CONTENDED) || state != LOCK_FREE;
        if (waiter->is_queued)
            list_append(&bucket->waiters, &waiter->link);
        else
            atomic_store(&waiter->is_woken, true);
    }
    spinlock_drop(&bucket->lock);
}

// Takes up to a batch of waiters off the queue. Returns how many contexts are to be woken.
static size_t dequeue(atomic_uint *lock, struct context *batch[WAKE_BATCH], bool *has_woken_blocked)
{
    struct bucket *bucket = bucket_of(lock);
    size_t count = 0;
    spinlock_take(&bucket->lock);
    for (struct link *link = bucket->waiters.first; link && count < WAKE_BATCH;) {
        struct waiter *waiter = CONTAINER_OF(link, struct waiter, link);
        link = link->next;
        if (waiter->lock != lock || (waiter->blocks_thread && *has_woken_blocked))
            continue;
        *has_woken_blocked |= waiter->blocks_thread;
        list_remove(&bucket->waiters, &waiter->link);
        struct context *context = waiter->context; // the waiter may be gone after the next line
        atomic_store(&waiter->is_woken, true);
        if (context)
            batch[count++] = context;
        else
            futex_wake(&waiter->is_woken, 1);
    }
    spinlock_drop(&bucket->lock);
    return count;
}

void lock_wake_waiters(atomic_uint *lock)
{
    struct context *batch[WAKE_BATCH];
    bool has_woken_blocked = false;
    for (size_t count = WAKE_BATCH; count == WAKE_BATCH;) {
        count = dequeue(lock, batch, &has_woken_blocked);
        for (size_t index = 0; index < count; index++)
            context_wake(batch[index]);
    }
}

// Backing off leaves the lock's line with its holder, who usually wants it again.
static bool spin_for(atomic_uint *lock, unsigned state)
{
    struct member *member = this_member();
    uint64_t allowance = idle_spin_allowance();
    unsigned backoff = 1;
    for (uint64_t spun = 0; allowance; spun += backoff) {
        for (unsigned pause = 0; pause < backoff; pause++)
            cpu_relax();
        if (take_if_free(lock, state))
            return true;
        if (spun >= SHORT_SPIN && member && (member->task->urgency || work_in_sight(member)))
            break;
        allowance = idle_charge_spins(member, allowance, backoff);
        backoff = backoff < MOST_BACKOFF ? 2 * backoff : backoff;
    }
    return false;
}

static void wait_for_unlock(atomic_uint *lock)
{
    struct waiter waiter = {{is_woken, enlist, .scope = SCOPE_NOTHING, .cause = STOP_LOCK}, .lock = lock};
    if (this_member()) {
        wait_until(&waiter.wait);
        return;
    }
    enlist(&waiter.wait, NULL);
    while (!is_woken(&waiter.wait))
        futex_wait(&waiter.is_woken, false, NEVER);
}

void lock_acquire_slowly(atomic_uint *lock)
{
    uint64_t since = tracing ? trace_clock() : 0;
    // One that has waited marks the lock, since others that block their threads may have been left in the queue.
    for (unsigned state = LOCK_HELD;; state = LOCK_CONTENDED) {
        if (unlikely(THREAD_LOCAL_READ(locks_need_leave)))
            guest_wait_for_leave(true);
        trace_waiting(this_member(), STOP_LOCK);
        if (take_if_free(lock, state) || spin_for(lock, state))
            break;
        wait_for_unlock(lock);
    }
    preempt_hold(HOLD_LOCK);
    trace_wait_over();
    if (unlikely(tracing))
        trace_lock_contended(this_worker()->recorder, lock, since);
}

void locks_after_fork(void)
{
    memset(buckets, 0, sizeof buckets);
}
