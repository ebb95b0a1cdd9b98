// Gangs: the members of a team get distinct hosts and take them at once.
//
// Where gangs meet, every host makes the same choice: the higher priority, then the deeper level, then the earlier
// gang. So the first gang in that order has all its hosts, and none holds some while it waits for the rest.
#include "base/memory.h"
#include "base/topology.h"
#include "sched/nested/balance.h"
#include "sched/team/region.h"

#include <stdlib.h>

enum { DEPTH_SHIFT = 28, DEEPEST = 15 };

uint32_t gang_next_order(struct team *root, unsigned depth)
{
    uint32_t lateness = atomic_fetch_add(&root->nest.gangs, 1) % (UINT32_C(1) << DEPTH_SHIFT);
    return (((depth < DEEPEST ? depth : DEEPEST) + 1) << DEPTH_SHIFT) - 1 - lateness;
}

struct candidate {
    struct host *host;
    uint64_t cost; // what it would have to set aside
    unsigned distance;
};

static int compare(const void *first, const void *second)
{
    const struct candidate *one = first, *other = second;
    if (one->cost != other->cost)
        return one->cost < other->cost ? -1 : 1;
    return (int)one->distance - (int)other->distance;
}

static struct candidate appraise(struct host *host, int here, unsigned steps_away)
{
    uint64_t rank = load_relaxed(&host->running_rank);
    struct candidate candidate = {host, 1 + (rank ? rank : rank_of(root_priority_on(host), ORDER_OUTERMOST)), 0};
    if (load_relaxed(&host->mood) != HOST_BUSY)
        candidate.cost = 0;
    candidate.distance = topology_distance(here, load_relaxed(&host->processor)) << 16 | steps_away;
    return candidate;
}

// The other hosts of the root, best first. Returns how many.
static unsigned list_candidates(struct host *own, struct team *root, unsigned hosts, struct candidate *candidates)
{
    struct member *member = load_relaxed(&own->root_member);
    unsigned count = 0, first = member ? member->number : 0;
    int here = topology_current_processor();
    for (unsigned step = 0; step < hosts; step++) {
        struct host *host = root_host(root, (first + step) % hosts);
        if (host && host != own)
            candidates[count++] = appraise(host, here, step);
    }
    qsort(candidates, count, sizeof *candidates, compare);
    return count;
}

static struct host *take_candidate(struct candidate *candidates, unsigned count, int place)
{
    for (unsigned i = 0; i < count; i++) {
        struct host *host = candidates[i].host;
        if (host && (place == NO_PLACE || host->is_helper || load_relaxed(&host->home_place) == place)) {
            candidates[i].host = NULL;
            return host;
        }
    }
    return NULL;
}

void gang_seat(struct host *own, struct team *team, unsigned size)
{
    struct team *root = team->nest.root;
    // Processors that the root leaves idle come before its busy members.
    unsigned wanted_helpers = (size - 1) * load_relaxed(&root->size);
    while (load_relaxed(&root->nest.helpers) < wanted_helpers && helper_hire(root))
        continue;
    unsigned hosts = root_host_count(root);
    struct candidate *candidates = allocate_aligned(hosts * sizeof *candidates, CACHE_LINE);
    unsigned count = list_candidates(own, root, hosts, candidates);
    for (unsigned number = 1; number < size; number++) {
        struct strand *lodger = team->members[number]->own_strand;
        struct host *seat = take_candidate(candidates, count, lodger->place);
        store_relaxed(&lodger->host, seat);
        lodger->is_seated = seat;
    }
    free(candidates);
}
