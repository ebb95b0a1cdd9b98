// The watcher: one thread that frees the strands that are ready on a host which cannot be made to switch. Its current
// strand may be waiting for them inside libc or in code that we cannot leave. Most programs never need it, so a host
// starts it: from its handler when ticks have long been refused, or before a wrapped call, during which it gets none.
// (Turned down: freeing them in that handler, which may have interrupted the holder of the host's lock.)
#include "base/fork_gate.h"
#include "base/futex.h"
#include "base/message.h"
#include "base/options.h"
#include "preempt/preempt.h"
#include "preempt/signals.h"
#include "sched/core/worker.h"
#include "sched/nested/balance.h"
#include "sched/nested/blocking.h"
#include "sched/nested/nested.h"

#define PERIOD (25 * MILLISECOND)

// Counts of looks, not times, since time also passes while the process is stopped.
enum {
    LOOKS_BEFORE_EVICTING = 4,
    LOOKS_BEFORE_LAST_RESORT = 80,
    // A host that takes no ticks and is in no wrapped call most likely just lacks a processor.
    TICKS_AS_EVIDENCE = 25,
    MORE_LOOKS_WITHOUT_EVIDENCE = 80,
    IDLE_LOOKS_BEFORE_ENDING = 40,
};
enum { TICKS_BEFORE_WATCHING = 25 };

static _Atomic(struct host *) hosts;
static OWN_CACHE_LINE atomic_bool is_watching;
static atomic_uint is_dismissed;
// Of the first opener, for new threads to inherit. A host that is held up may have another, as it does inside `system`.
static _Atomic uint64_t programs_mask;
static atomic_bool knows_mask;

void watch_add_host(struct host *host)
{
    host->next_watched = atomic_load(&hosts);
    while (!atomic_compare_exchange_weak(&hosts, &host->next_watched, host))
        continue;
}

// How many looks in a row have found strands ready on the host, and none of them given a turn.
static unsigned count_look(struct host *host)
{
    spinlock_take(&host->lock);
    unsigned beat = load_relaxed(&host->beat);
    if (!host->looks || host->beat_at_look != beat || !load_relaxed(&host->ready)) {
        host->looks = 0;
        host->beat_at_look = beat;
        host->ticks_at_look = load_relaxed(&host->ticks);
    }
    unsigned looks = host->looks++;
    spinlock_drop(&host->lock);
    return looks;
}

static bool is_held_up(struct host *host, unsigned looks, unsigned patience)
{
    if (looks < patience || atomic_load(&host->mood) != HOST_BUSY)
        return false;
    return looks >= patience + MORE_LOOKS_WITHOUT_EVIDENCE || preempt_is_blocking(host->worker->target) ||
           load_relaxed(&host->ticks) - host->ticks_at_look >= TICKS_AS_EVIDENCE;
}

// It takes more than a thief would: those that wait in libc, or hold only OpenMP's locks.
static bool may_leave(const struct strand *lodger)
{
    return !lodger->pins && !strand_needs_thread_for_lock(lodger, lodger->member, lodger->holds);
}

static void wake_overdue_sleepers(struct host *host)
{
    uint64_t overdue = clock_now() - PERIOD;
    if (load_relaxed(&host->next_deadline) > overdue)
        return;
    host_expire(host, overdue);
    atomic_thread_fence(memory_order_seq_cst); // as in host_alert
    host_wake(host);
}

static void look_at(struct host *host)
{
    wake_overdue_sleepers(host);
    unsigned looks = load_relaxed(&host->ready) ? count_look(host) : 0;
    if (!is_held_up(host, looks, LOOKS_BEFORE_EVICTING))
        return;
    bool is_last_resort = is_held_up(host, looks, LOOKS_BEFORE_LAST_RESORT);
    uint64_t mask = signals_change_mask(SIG_SETMASK, programs_mask);
    // One that gets no thread comes back, so count them.
    for (int left = load_relaxed(&host->ready); left > 0 && balance_evict(host, may_leave);)
        left--;
    if (is_last_resort)
        away_send_one(host);
    signals_change_mask(SIG_SETMASK, mask);
    if (is_last_resort && !options.quiet)
        SAY_ONCE("a member of a nested team cannot be switched out, and has held up others on its thread for 2 s; if "
                 "the program stalls, set ULMT_NESTED=threads");
}

// The child of a fork must not find a host's lock taken.
static void look_at_all(void)
{
    if (!fork_gate_enter())
        return;
    for (struct host *host = atomic_load(&hosts); host; host = host->next_watched)
        if (load_relaxed(&host->duties))
            look_at(host);
    fork_gate_leave();
}

// The opener's host has a duty from the start of a region to its end.
static bool some_region_is_open(void)
{
    struct host *host = atomic_load(&hosts);
    while (host && !atomic_load(&host->duties))
        host = host->next_watched;
    return host;
}

// Against watch_begin: it sees that we have stopped, or we see its duty.
static bool try_to_stop(void)
{
    atomic_store(&is_watching, false);
    return !some_region_is_open() || atomic_exchange(&is_watching, true);
}

static void *watch(void *unused)
{
    do {
        for (unsigned idle = 0; idle < IDLE_LOOKS_BEFORE_ENDING && !atomic_exchange(&is_dismissed, false);) {
            futex_wait(&is_dismissed, false, clock_now() + PERIOD);
            look_at_all();
            idle = some_region_is_open() ? 0 : idle + 1;
        }
    } while (!try_to_stop());
    return unused;
}

// If the thread cannot be started, that is said and not tried again.
void watch_begin(void)
{
    if (likely(atomic_load(&is_watching)) || atomic_exchange(&is_watching, true))
        return;
    atomic_store(&is_dismissed, false);
    uint64_t mask = signals_change_mask(SIG_BLOCK, ~SIGNALS_OF_LIBC); // it must take none of the program's
    helper_start_thread(watch, NULL);
    signals_change_mask(SIG_SETMASK, mask);
}

static void learn_mask(void)
{
    if (unlikely(!load_acquire(&knows_mask))) {
        programs_mask = signals_change_mask(SIG_BLOCK, 0);
        store_release(&knows_mask, true); // to openers that go on to start the watcher
    }
}

void watch_prepare(void)
{
    learn_mask();
    if (unlikely(!preempt_can_relieve()))
        watch_begin();
}

// Against begin_blocking_call: it sees the duty, or we see the call.
void watch_if_blocked(struct host *host)
{
    if (likely(atomic_load(&host->mood) != HOST_BUSY || !preempt_is_blocking(host->worker->target)))
        return;
    learn_mask();
    watch_begin();
}

bool watch_is_needed(void)
{
    const struct host *host = this_host();
    return host && host->stalled_ticks >= TICKS_BEFORE_WATCHING && load_relaxed(&host->duties) &&
           !atomic_load(&is_watching);
}

bool blocking_needs_watcher(bool is_brief)
{
    const struct member *member = this_member();
    return member && unlikely(load_relaxed(&member->worker->host->duties)) && !member->is_forked &&
           (is_brief ? watch_is_needed() : !atomic_load(&is_watching)) && preempt_can_relieve();
}

void blocking_start_watcher(void)
{
    watch_begin();
}

void watch_dismiss(void)
{
    if (!atomic_load(&is_watching))
        return;
    atomic_store(&is_dismissed, true);
    futex_wake(&is_dismissed, 1);
}

void watch_after_fork(void)
{
    struct worker *worker = THREAD_LOCAL_READ(running_worker);
    hosts = NULL;
    is_watching = false;
    if (worker && worker->own_host)
        watch_add_host(worker->own_host);
    if (worker && worker->host && worker->host != worker->own_host)
        watch_add_host(worker->host);
}
