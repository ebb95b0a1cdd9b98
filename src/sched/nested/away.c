// The last resort for a first member that is held up: it leaves its opener's strand, and goes on as a lodger elsewhere.
//
// The strand stays, with the members of the enclosing teams, which belong to that thread. Its stack has left with the
// member, so a stand-in on another stack parks in its name, and idles for the host if the strand is the native one.
// The member comes back when it ends, asks for its thread, or finds that those members have something to do.
#include "base/memory.h"
#include "preempt/preempt.h"
#include "sched/nested/balance.h"
#include "sched/nested/nested.h"

#include <stdlib.h>

struct absence {
    struct context stand_in; // only its fiber is used
    struct strand *strand;   // the opener's
    struct context *home;    // of that strand
    struct strand *lodger;   // that runs the member meanwhile
    atomic_bool host_has_recovered, is_over;
};

static void stand_in(void)
{
    strand_arrive();
    struct host *host = this_host();
    struct strand *strand = host->current;
    struct absence *absence = strand->awaited;
    while (!atomic_load(&absence->is_over)) {
        store_relaxed(&absence->host_has_recovered, true);
        strand_park(host, NEVER);
    }
    struct strand *lodger = absence->lodger;
    strand->awaited = lodger->absence = NULL;
    strand->took_thread_lock |= lodger->took_thread_lock;
    strand->home = absence->home;
    strand_hand_over(lodger, strand);
    strand_resume_saved(host, &absence->stand_in.fiber);
}

static struct absence *absence_new(void)
{
    struct absence *absence = allocate_zeroed(sizeof *absence);
    if (!stack_map(&absence->stand_in.fiber.stack)) {
        free(absence);
        return NULL;
    }
    fiber_prepare(&absence->stand_in.fiber, stand_in);
    return absence;
}

static void absence_free(struct absence *absence)
{
    stack_unmap(&absence->stand_in.fiber.stack);
    free(absence);
}

// Each region between the strand's own member and the running one has a pin. Any other is for frames that know the
// host.
static bool first_member_may_leave(const struct strand *strand)
{
    unsigned regions = 0;
    for (const struct member *member = strand->member; member && outer_on_strand(member); member = member->outer)
        regions++;
    return regions && regions == (strand->pins & ~PINNED_FOR_GOOD) && !strand->member->own_strand->pins &&
           !strand_needs_thread_for_lock(strand, strand->member, strand->holds);
}

static struct strand *begin_absence(struct strand *strand, struct absence *absence)
{
    struct strand *lodger = strand->member->own_strand;
    absence->strand = strand;
    absence->home = strand->home;
    absence->lodger = lodger;
    strand->awaited = lodger->absence = absence;
    lodger->root = strand->member->team->nest.root;
    lodger->place = strand->place;
    lodger->took_thread_lock = false;
    strand_hand_over(strand, lodger);
    strand->home = &absence->stand_in;
    strand->fiber = &absence->stand_in.fiber;
    return lodger;
}

// The member may have come back to find the host held up again, before the stand-in could take it in.
static struct strand *prolong_absence(struct absence *absence)
{
    if (!atomic_load(&absence->is_over) || absence->lodger->pins)
        return NULL;
    atomic_store(&absence->is_over, false);
    store_relaxed(&absence->host_has_recovered, false);
    return absence->lodger;
}

// The strand is ready, and its stack is not in use. It stays in the queue.
static struct strand *take_from(struct strand *strand, struct absence *spare)
{
    if (strand->awaited)
        return prolong_absence(strand->awaited);
    return first_member_may_leave(strand) ? begin_absence(strand, spare) : NULL;
}

// Under the host's lock. Returns a lodger that is in no queue.
static struct strand *take_first_member(struct host *host, struct absence *spare)
{
    bool is_native_ready = host->native.is_queued && load_acquire(&host->native_is_aside); // from strand_arrive
    struct strand *lodger = is_native_ready ? take_from(&host->native, spare) : NULL;
    for (struct link *link = host->ready_lodgers.first; link && !lodger; link = link->next)
        lodger = take_from(CONTAINER_OF(link, struct strand, link), spare);
    return lodger;
}

void away_send_one(struct host *host)
{
    struct absence *spare = absence_new();
    if (!spare)
        return;
    spinlock_take(&host->lock);
    struct strand *lodger = take_first_member(host, spare);
    spinlock_drop(&host->lock);
    if (!spare->lodger)
        absence_free(spare);
    if (!lodger)
        return;
    nested_remember_bodies(lodger->member);
    atomic_fetch_add(&host->duties, 1); // as if the lodger had been its own
    helper_dedicate(host, lodger);
}

bool away_host_has_recovered(const struct member *member)
{
    return load_relaxed(&member->own_strand->absence->host_has_recovered);
}

bool away_is_wanted_back(const struct member *member)
{
    return away_host_has_recovered(member) && nested_strand_is_wanted(member->outer);
}

bool away_may_end(const struct member *member)
{
    return !member->strand->pins && !member->is_forked &&
           !strand_needs_thread_for_lock(member->strand, member, preempt_holds_now() & HOLD_ANY);
}

void away_end(struct member *member, bool is_running)
{
    struct absence *absence = member->strand->absence;
    struct host *host = member->worker->host;
    (is_running ? strand_give_way : strand_switch)(host, strand_successor(host), PARTING_HOMEWARD);
    if (!member_is_away(member))
        absence_free(absence);
}

void away_lodger_left(struct host *host, struct strand *lodger)
{
    struct strand *strand = lodger->absence->strand; // the record may be gone after the store
    atomic_store(&lodger->absence->is_over, true);
    strand_wake(strand);
    atomic_fetch_sub(&host->duties, 1);
}
