// Waiters queue in a table by the lock's address, since the lock itself has four bytes.
//
// A lock is never handed over: those woken try again. An unlock wakes one waiter that keeps its thread, which will run
// at once, and one of each other kind, which may be a while in finding a thread.
#include "sched/task/lock.h"

#include "base/clock.h"
#include "sched/core/dispatch.h"
#include "sched/core/idle.h"
#include "sched/core/wait.h"
#include "sched/core/worker.h"

#include <string.h>

enum { BUCKETS = 256, SHORT_SPIN = 256, MOST_BACKOFF = 64 };

struct waiter {
    struct wait wait;
    struct link link;
    atomic_uint *lock;
    struct context *context; // null on a thread outside any team
    atomic_uint is_woken;
    bool is_queued;
};

// An unlock wakes one of each kind, since a waiter that has been woken may be kept from running by one of another kind.
enum waiter_kind {
    ON_ITS_THREAD,
    SET_ASIDE,
    IN_NESTED_TEAM, // its opener may yet be set aside, and lose the thread to a bound waiter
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

static enum waiter_kind kind_of(const struct context *context)
{
    if (context && this_member()->team->is_micro)
        return IN_NESTED_TEAM;
    return context && context->is_aside && load_relaxed(&this_member()->team->has_asked) ? SET_ASIDE : ON_ITS_THREAD;
}

// Queues the waiter unless the lock has been released meanwhile.
static void enlist(struct wait *wait, struct context *context)
{
    struct waiter *waiter = (struct waiter *)wait;
    struct bucket *bucket = bucket_of(waiter->lock);
    spinlock_take(&bucket->lock);
    waiter->context = context;
    if (!waiter->is_queued) {
        unsigned state = LOCK_HELD;
        // An unlock that sees the mark takes the bucket's lock, and so finds the waiter.
        waiter->is_queued = atomic_compare_exchange_strong(waiter->lock, &state, LOCK_CONTENDED) || state != LOCK_FREE;
        if (waiter->is_queued)
            list_append(&bucket->waiters[kind_of(context)], &waiter->link);
        else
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
    list_remove(waiters, link);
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
    struct context *contexts[WAITER_KINDS];
    for (size_t kind = 0; kind < WAITER_KINDS; kind++)
        contexts[kind] = dequeue_first(&bucket->waiters[kind], lock);
    spinlock_drop(&bucket->lock);
    for (size_t index = 0; index < COUNT_OF(contexts); index++)
        if (contexts[index])
            context_wake(contexts[index]);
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
        if (spin_for(lock, state))
            break;
        claim_release_running();
        wait_for_unlock(lock);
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
