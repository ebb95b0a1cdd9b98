#include "sched/team/team_pool.h"

#include "base/memory.h"
#include "sched/task/depend.h"
#include "sched/team/barrier.h"
#include "sched/team/workshare.h"

#include <string.h>

static struct spinlock shared_lock;
static struct team *shared_teams;

static struct member *new_member(struct team *team, unsigned number)
{
    struct member *member = allocate_lasting(sizeof *member);
    member->team = team;
    member->principal = member;
    member->number = number;
    member->random = number;
    member->placement.place = NO_PLACE; // for good, unless places exist
    store_relaxed(&member->refuses, REFUSAL_IMPLICIT);
    return member;
}

// The old arrays stay, for a waker that is still on its way out of the last region.
static void grow(struct team *team, unsigned capacity)
{
    if (capacity < 2 * team->capacity)
        capacity = 2 * team->capacity;
    struct member **members = allocate_lasting(capacity * sizeof(struct member *));
    for (unsigned number = 0; number < capacity; number++)
        members[number] = number < team->capacity ? team->members[number] : new_member(team, number);
    size_t nodes = barrier_node_count(capacity);
    team->barrier = allocate_lasting(2 * nodes * sizeof(struct barrier_node));
    team->closing_barrier = team->barrier + nodes;
    team->members = members;
    team->capacity = capacity;
}

static struct team *take_shared(void)
{
    spinlock_take(&shared_lock);
    struct team *team = shared_teams;
    if (team)
        shared_teams = team->next_spare;
    spinlock_drop(&shared_lock);
    if (!team) {
        team = allocate_lasting(sizeof *team);
        roster_add(&roster.teams, &team->counted);
    }
    return team;
}

struct team *team_pool_take(struct worker *worker, unsigned capacity)
{
    struct team *team = worker->spare_teams;
    if (likely(team))
        worker->spare_teams = team->next_spare;
    else
        team = take_shared();
    if (unlikely(team->capacity < capacity))
        grow(team, capacity);
    if (team->taken_by != worker)
        team->taken_by = worker;
    return team;
}

static void share(struct team *team)
{
    spinlock_take(&shared_lock);
    team->next_spare = shared_teams;
    shared_teams = team;
    spinlock_drop(&shared_lock);
}

void team_pool_put(struct worker *worker, struct team *team)
{
    if (unlikely(team->taken_by != worker)) { // its opener has moved, and teams must not pile up where openers go
        share(team);
        return;
    }
    if (team->next_spare != worker->spare_teams)
        team->next_spare = worker->spare_teams;
    worker->spare_teams = team;
}

void team_pool_release(struct worker *worker)
{
    struct member *initial = worker->initial;
    if (initial) {
        if (task_flags(&initial->implicit) & TASK_HAS_TABLE)
            dependences_free(worker, &initial->implicit);
        workshare_team_reset(&initial->team->workshare);
        initial->team->is_initial = false;
        team_pool_put(worker, initial->team);
        worker->initial = NULL;
    }
    while (worker->spare_teams) {
        struct team *team = worker->spare_teams;
        worker->spare_teams = team->next_spare;
        share(team);
    }
}

void team_pool_after_fork(void)
{
    if (!spinlock_try(&shared_lock))
        shared_teams = NULL;
    spinlock_drop(&shared_lock);
}
