// The chain of records, `single`, and cancellation.
#include "sched/team/workshare.h"

#include "base/memory.h"
#include "sched/team/barrier.h"
#include "sched/team/workshare_progress.h"

#include <stdlib.h>

enum { LEAST_SPARES = 8, MOST_SPARES = 64, PAUSES_PER_LOOK = 6 };

// In the last link while a member makes the next record. That member alone may retire records meanwhile.
static struct workshare in_the_making;

void shared_blocks_drop(struct shared_blocks *blocks)
{
    if (atomic_fetch_sub(&blocks->users, 1) == 1) {
        free(blocks->memory);
        free(blocks);
    }
}

static bool has_memory(const struct workshare *record)
{
    return record->doacross || record->scratch || record->reductions;
}

static void empty(struct workshare *record)
{
    if (has_memory(record)) {
        free(record->doacross);
        free(record->scratch);
        if (record->reductions)
            shared_blocks_drop(record->reductions);
        record->doacross = NULL;
        record->scratch = NULL;
        record->reductions = NULL;
    }
}

static void keep(struct spares *spares, struct workshare *record)
{
    if (spares->count == MOST_SPARES) {
        free(record);
        return;
    }
    store_relaxed(&record->next, spares->first);
    *spares = (struct spares){record, spares->count + 1};
}

// Only those that all members have left, which never includes the newest.
static void retire_oldest(struct workshare_team *state, unsigned members, struct spares *spares)
{
    struct workshare *record = load_relaxed(&state->oldest);
    // The acquire pairs with the release in depart: they have finished with its memory.
    for (struct workshare *next; load_acquire(&record->departures) >= members; record = next) {
        next = load_relaxed(&record->next);
        empty(record);
        keep(spares, record);
    }
    store_relaxed(&state->oldest, record);
}

void workshare_team_reset(struct workshare_team *state)
{
    // Reading first leaves the lines shared after a region that did not use them.
    struct workshare *record = load_relaxed(&state->oldest), *newest = record;
    if (record) {
        while (load_relaxed(&newest->next))
            newest = load_relaxed(&newest->next);
        state->spares = newest->spares;
        store_relaxed(&state->oldest, NULL);
    }
    for (struct workshare *next; record; record = next) {
        next = load_relaxed(&record->next);
        empty(record);
        keep(&state->spares, record);
    }
    if (load_relaxed(&state->singles)) {
        store_relaxed(&state->singles, 0);
        store_relaxed(&state->copied_single, 0);
    }
    if (load_relaxed(&state->cancelled_until))
        store_relaxed(&state->cancelled_until, 0);
}

// The spare records go from each record to the next, on a line that the maker has just used. So it needs the team's
// line only once in several constructs.
static struct workshare *new_record(struct member *member)
{
    struct workshare_team *state = &member->team->workshare;
    const struct workshare *newest = member->workshare.current;
    struct spares spares = newest ? newest->spares : state->spares;
    if (newest && (!spares.first || has_memory(newest))) {
        retire_oldest(state, member->team_size, &spares);
        while (spares.count < LEAST_SPARES)
            keep(&spares, allocate_zeroed(sizeof *newest));
    }
    struct workshare *record = spares.first;
    if (!record)
        return allocate_zeroed(sizeof *record);
    prefetch_for_write(record);
    record->spares = (struct spares){load_relaxed(&record->next), spares.count - 1};
    store_relaxed(&record->unclaimed, 0);
    store_relaxed(&record->turn, 0);
    store_relaxed(&record->next, NULL);
    store_relaxed(&record->departures, 0);
    return record;
}

static void depart(struct member *member, struct workshare *next)
{
    struct workshare *current = member->workshare.current;
    if (current)
        atomic_fetch_add_explicit(&current->departures, 1, memory_order_release);
    member->workshare.current = next;
}

// Returns the next record, or null if the caller is to make it.
static struct workshare *follow_or_claim(_Atomic(struct workshare *) *link)
{
    struct workshare *record = load_acquire(link);
    if (!record && atomic_compare_exchange_strong(link, &record, &in_the_making))
        return NULL;
    // Each look takes the line from the maker.
    for (unsigned round = 0; record == &in_the_making; record = load_acquire(link)) {
        cpu_relax_for(PAUSES_PER_LOOK);
        spinlock_back_off(round += PAUSES_PER_LOOK);
    }
    return record;
}

enum workshare_entry workshare_enter(struct member *member, bool may_be_passed, struct workshare **fresh)
{
    uint64_t number = ++member->workshare.constructs;
    for (struct workshare *record; (record = follow_or_claim(workshare_link(member)));) {
        prefetch_for_write(&record->unclaimed);
        if (may_be_passed && record->number > number)
            return WORKSHARE_PASSED;
        depart(member, record);
        if (record->number >= number) // else it is of a loop that was empty to this member alone
            return WORKSHARE_JOINED;
    }
    *fresh = new_record(member);
    (*fresh)->number = number;
    return WORKSHARE_FIRST;
}

void workshare_publish(struct member *member, struct workshare *record)
{
    store_release(workshare_link(member), record); // to follow_or_claim
    depart(member, record);
}

bool single_claim(struct member *member)
{
    if (member->team_size == 1)
        return true;
    _Atomic uint64_t *claimed = &member->team->workshare.singles;
    uint64_t earlier = member->workshare.singles++;
    return atomic_compare_exchange_strong(claimed, &earlier, earlier + 1);
}

void single_send(struct member *member, void *data)
{
    if (member->team_size == 1)
        return;
    struct team *team = member->team;
    team->workshare.copy = data;
    progress_report(team, &team->workshare.copied_single, member->workshare.singles, WRITER_FENCES);
    barrier_wait(member, SYNC_OTHER_BARRIER);
}

// The barrier lets the member run the sender's tasks meanwhile.
void *single_receive(struct member *member)
{
    struct workshare_team *state = &member->team->workshare;
    if (barrier_wait(member, SYNC_OTHER_BARRIER))
        progress_await(member, &state->copied_single, member->workshare.singles, WRITER_FENCES);
    return state->copy;
}

void workshare_cancel(struct member *member)
{
    atomic_store(&member->team->workshare.cancelled_until, member->workshare.barriers + 1);
}

bool workshare_is_cancelled(const struct member *member)
{
    return atomic_load(&member->team->workshare.cancelled_until) == member->workshare.barriers + 1;
}
