// Waiters queue in a table by the lock's address, since the lock itself has four bytes.
//
// A lock is never handed over: those woken try again. An unlock wakes few, and each stands in for those that it leaves
// in the queue: it marks the lock again, so that the next unlock wakes another. So only a waiter that is sure to run
// may stand in, and one that turns to anything else first, be it a claim or a gang, wakes others in its place.
// test/model/lock.pml checks this.
//
// Turned down: waking all, which is quadratic in the thousands of tasks that may be set aside at a lock.
#include "sched/task/lock.h"

#include "base/clock.h"
#include "sched/core/dispatch.h"
#include "sched/core/idle.h"
#include "sched/core/wait.h"
#include "sched/core/worker.h"
#include "sched/task/lock_waiter.h"

#include <string.h>

enum { BUCKETS = 256, SHORT_SPIN = 256, MOST_BACKOFF = 64 };

enum waiter_kind {
    KEEPS_THREAD,    // it runs at once; an unlock wakes one
    SET_ASIDE,       // it runs on a spare if nowhere else; an unlock wakes one of these too
    MAY_LOSE_THREAD, // to a task that needs another waiter; an unlock wakes all, which are a few for each thread
    WAITER_KINDS
};

static struct bucket {
    OWN_CACHE_LINE struct spinlock lock;
    struct list waiters[WAITER_KINDS];
} buckets[BUCKETS];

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
    if (load_relaxed(lock) != LOCK_FREE)
        return false;
    if (running_member_is_shared())
        claim_for_lock(this_member());
    bool is_taken = take_if_free(lock, LOCK_HELD);
    if (is_taken)
        preempt_hold(HOLD_LOCK);
    claim_release_running();
    return is_taken;
}

static bool is_woken(struct wait *wait)
{
    return atomic_load(&((struct waiter *)wait)->is_woken);
}

// For the running context, as it is suspended.
static enum waiter_kind kind_of(const struct context *context)
{
    if (!context)
        return KEEPS_THREAD;
    const struct member *member = this_member();
    if (context->is_aside && load_relaxed(&member->team->has_asked))
        return SET_ASIDE;
    // A task on a spare has claimed the number just before this one was pinned, and so may take the thread too.
    if (load_relaxed(&member->aside.user))
        return MAY_LOSE_THREAD;
    // A first member stops with any opener below it, and no spare can take one that has inner tasks.
    for (const struct member *opener = member_below(member); opener; opener = member_below(opener))
        if (!opener->context->bound_tasks || member_is_spare(opener))
            return MAY_LOSE_THREAD;
    return KEEPS_THREAD;
}

// Under the bucket's lock.
static void unqueue(struct waiter *waiter)
{
    if (waiter->queue)
        list_remove(waiter->queue, &waiter->link);
    waiter->queue = NULL;
}

// Queues the waiter unless the lock has been released meanwhile. Its kind may have changed since it was last suspended.
static void enlist(struct wait *wait, struct context *context)
{
    struct waiter *waiter = (struct waiter *)wait;
    struct bucket *bucket = bucket_of(waiter->lock);
    spinlock_take(&bucket->lock);
    waiter->context = context;
    unqueue(waiter);
    unsigned state = LOCK_HELD;
    // An unlock that sees the mark takes the bucket's lock, and so finds the waiter.
    if (!is_woken(wait) &&
        (atomic_compare_exchange_strong(waiter->lock, &state, LOCK_CONTENDED) || state != LOCK_FREE)) {
        waiter->queue = &bucket->waiters[kind_of(context)];
        list_append(waiter->queue, &waiter->link);
    } else {
        atomic_store(&waiter->is_woken, true);
    }
    spinlock_drop(&bucket->lock);
}

// Under the bucket's lock. Returns the context that is to be woken, if any.
static struct context *dequeue_first(struct list *waiters, const atomic_uint *lock)
{
    struct link *link = waiters->first;
    while (link && CONTAINER_OF(link, struct waiter, link)->lock != lock)
        link = link->next;
    if (!link)
        return NULL;
    struct waiter *waiter = CONTAINER_OF(link, struct waiter, link);
    unqueue(waiter);
    struct context *context = waiter->context; // the waiter may be gone after the next line
    atomic_store(&waiter->is_woken, true);
    if (!context)
        spin_wake(&waiter->is_woken);
    return context;
}

static void lock_wake_waiters(atomic_uint *lock)
{
    struct bucket *bucket = bucket_of(lock);
    spinlock_take(&bucket->lock);
    struct context *stand_ins[] = {dequeue_first(&bucket->waiters[KEEPS_THREAD], lock),
                                   dequeue_first(&bucket->waiters[SET_ASIDE], lock)};
    // Under the bucket's lock, or they could queue again as fast as they are woken.
    for (struct context *context; (context = dequeue_first(&bucket->waiters[MAY_LOSE_THREAD], lock));)
        context_wake(context);
    spinlock_drop(&bucket->lock);
    for (size_t index = 0; index < COUNT_OF(stand_ins); index++)
        if (stand_ins[index])
            context_wake(stand_ins[index]);
}

void lock_leave_queue(struct wait *wait)
{
    struct waiter *waiter = (struct waiter *)wait;
    struct bucket *bucket = bucket_of(waiter->lock);
    spinlock_take(&bucket->lock);
    unqueue(waiter);
    spinlock_drop(&bucket->lock);
    lock_wake_waiters(waiter->lock); // it may have been woken in their stead
}

void lock_end_release(atomic_uint *lock, bool has_waiters)
{
    if (has_waiters)
        lock_wake_waiters(lock);
    preempt_release(HOLD_LOCK);
}

// Whether the member could do better than spin.
static bool has_other_work(struct member *member)
{
    return load_relaxed(&member->team->has_asked) &&
           (member->task->urgency || member_is_spare(member) || work_in_sight(member));
}

// Backing off leaves the lock's line with its holder, who usually wants it again.
static bool spin_for(atomic_uint *lock, unsigned state)
{
    struct member *member = this_member();
    struct spin spin = spin_begin();
    for (unsigned backoff = 1, pauses = 0; (pauses = idle_spin_step(member, &spin, backoff));) {
        cpu_relax_for(pauses);
        if (take_if_free(lock, state))
            return true;
        if (spin.pauses >= SHORT_SPIN && member && has_other_work(member))
            break;
        backoff = backoff < MOST_BACKOFF ? 2 * backoff : backoff;
    }
    return false;
}

static void wait_for_unlock(atomic_uint *lock)
{
    struct waiter waiter = {{is_woken, enlist, .scope = SCOPE_LOCK, .cause = STOP_LOCK}, .lock = lock};
    if (this_member()) {
        wait_until(&waiter.wait);
        return;
    }
    enlist(&waiter.wait, NULL);
    while (!is_woken(&waiter.wait))
        spin_sleep(&waiter.is_woken, false, NEVER);
}

// Returns whether it has taken the lock.
NEVER_INLINE static bool spin_or_wait(atomic_uint *lock, unsigned state)
{
    struct wait_note note;
    struct context *noted = this_member() ? wait_note_begin(&note, this_member(), NULL, lock) : NULL;
    bool is_taken = spin_for(lock, state);
    if (!is_taken) {
        claim_release_running();
        wait_for_unlock(lock);
    }
    if (noted)
        wait_note_end(&note, noted);
    return is_taken;
}

void lock_acquire_slowly(atomic_uint *lock)
{
    uint64_t since = tracing ? trace_clock() : 0;
    bool is_contended = false;
    // One that has waited marks the lock, since others may have been left in the queue.
    for (unsigned state = LOCK_HELD;; state = LOCK_CONTENDED) {
        struct member *member = this_member();
        if (member && !claim_try(member)) {
            if (state == LOCK_CONTENDED) // it was woken in their stead
                lock_wake_waiters(lock);
            claim_for_lock(member);
        }
        if (take_if_free(lock, state))
            break;
        is_contended = true;
        trace_waiting(this_member(), STOP_LOCK);
        if (spin_or_wait(lock, state))
            break;
    }
    preempt_hold(HOLD_LOCK);
    claim_release_running();
    trace_wait_over();
    if (unlikely(tracing) && is_contended)
        trace_lock_contended(this_worker()->recorder, lock, since);
}

void locks_after_fork(void)
{
    memset(buckets, 0, sizeof buckets);
}
