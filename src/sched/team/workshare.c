// The chain of records, `single`, and cancellation.
#include "sched/team/workshare.h"

#include "base/memory.h"
#include "sched/team/barrier.h"
#include "sched/team/workshare_progress.h"

#include <stdlib.h>

enum { SPINS_FOR_RECORD = 200 };

void shared_blocks_drop(struct shared_blocks *blocks)
{
    if (atomic_fetch_sub(&blocks->users, 1) == 1) {
        free(blocks->memory);
        free(blocks);
    }
}

static void empty(struct workshare *record)
{
    if (record->doacross || record->scratch || record->reductions) {
        free(record->doacross);
        free(record->scratch);
        if (record->reductions)
            shared_blocks_drop(record->reductions);
        record->doacross = NULL;
        record->scratch = NULL;
        record->reductions = NULL;
    }
}

// Keeps as many records as a team whose members stay close needs.
static void retire(struct workshare_team *state, struct workshare *record)
{
    empty(record);
    if (state->spare && load_relaxed(&state->spare->next)) {
        free(record);
        return;
    }
    store_relaxed(&record->next, state->spare);
    state->spare = record;
}

// Retires the records that `departures` members have left.
static void retire_oldest(struct workshare_team *state, unsigned departures)
{
    struct workshare *record = load_relaxed(&state->oldest);
    // The acquire pairs with the release in depart: they have finished with its memory.
    while (record && load_acquire(&record->departures) >= departures) {
        struct workshare *next = load_relaxed(&record->next);
        store_relaxed(&state->oldest, next);
        retire(state, record);
        record = next;
    }
}

void workshare_team_reset(struct workshare_team *state)
{
    retire_oldest(state, 0);
    // Reading first leaves the lines shared after a region that did not use them.
    if (load_relaxed(&state->singles)) {
        store_relaxed(&state->singles, 0);
        store_relaxed(&state->copied_single, 0);
    }
    if (load_relaxed(&state->cancelled_until))
        store_relaxed(&state->cancelled_until, 0);
}

static struct workshare *new_record(struct member *member)
{
    struct workshare_team *state = &member->team->workshare;
    retire_oldest(state, member->team_size);
    struct workshare *record = state->spare;
    if (!record)
        return allocate_zeroed(sizeof *record);
    state->spare = load_relaxed(&record->next);
    store_relaxed(&record->unclaimed, 0);
    store_relaxed(&record->turn, 0);
    store_relaxed(&record->next, NULL);
    store_relaxed(&record->departures, 0);
    return record;
}

// The first record stays the oldest until every member has been through it.
static _Atomic(struct workshare *) *link_to_next(struct member *member)
{
    struct workshare *current = member->workshare.current;
    return current ? &current->next : &member->team->workshare.oldest;
}

static void depart(struct member *member, struct workshare *next)
{
    struct workshare *current = member->workshare.current;
    if (current)
        atomic_fetch_add_explicit(&current->departures, 1, memory_order_release);
    member->workshare.current = next;
}

// Returns the record, or null with the lock taken. Members leave a barrier together, so those who lose watch the link
// and do not queue for the lock.
static struct workshare *follow_or_lock(_Atomic(struct workshare *) *link, struct spinlock *lock)
{
    struct workshare *record = load_acquire(link);
    if (record)
        return record;
    if (!spinlock_try(lock)) {
        for (int spin = 0; spin < SPINS_FOR_RECORD; spin++) {
            cpu_relax();
            record = load_acquire(link);
            if (record)
                return record;
        }
        spinlock_take(lock);
    }
    record = load_acquire(link);
    if (record)
        spinlock_drop(lock);
    return record;
}

struct workshare *workshare_enter(struct member *member)
{
    struct workshare *record = follow_or_lock(link_to_next(member), &member->team->workshare.lock);
    if (!record)
        return new_record(member);
    depart(member, record);
    return NULL;
}

void workshare_publish(struct member *member, struct workshare *record)
{
    store_release(link_to_next(member), record); // to follow_or_lock
    depart(member, record);
    spinlock_drop(&member->team->workshare.lock);
}

bool single_claim(struct member *member)
{
    if (member->team_size == 1)
        return true;
    _Atomic uint64_t *claimed = &member->team->workshare.singles;
    uint64_t earlier = member->workshare.singles++;
    return load_relaxed(claimed) == earlier && atomic_compare_exchange_strong(claimed, &earlier, earlier + 1);
}

void single_send(struct member *member, void *data)
{
    if (member->team_size == 1)
        return;
    struct team *team = member->team;
    team->workshare.copy = data;
    progress_report(team, &team->workshare.copied_single, member->workshare.singles, WRITER_FENCES);
    barrier_wait(member);
}

// The barrier lets the member run the sender's tasks meanwhile.
void *single_receive(struct member *member)
{
    struct workshare_team *state = &member->team->workshare;
    if (barrier_wait(member))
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
