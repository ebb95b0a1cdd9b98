#include "sched/nested/balance.h"

#include "sched/core/worker.h"
#include "sched/nested/nested.h"
#include "sched/team/region.h"

#define STEAL_GRACE (2 * MICROSECOND)

enum { MOST_STOLEN = 32, WAKE_FAN = 2 };

unsigned root_host_count(struct team *root)
{
    unsigned size = load_relaxed(&root->size);
    return size + (load_relaxed(&root->nest.helpers) ? helper_count() : 0);
}

struct host *root_host(struct team *root, unsigned index)
{
    unsigned size = load_relaxed(&root->size);
    struct host *host = index < size ? load_acquire(&root->members[index]->host) : helper_at(index - size);
    return host && load_relaxed(&host->root) == root ? host : NULL;
}

int root_priority_on(struct host *host)
{
    struct member *member = load_relaxed(&host->root_member);
    return member ? load_relaxed(&member->runs) : RUNS_NOTHING;
}

// Until then a member of the root may leave the region, and must be given no lodger.
static bool keeps_hosts(struct team *root)
{
    return atomic_load(&root->has_nested);
}

// The search always starts at the same host, which is the most likely to be warm.
void balance_wake(struct team *root, unsigned count)
{
    if (!keeps_hosts(root))
        return;
    unsigned size = load_relaxed(&root->size);
    bool has_spare_processors = size < sched_facts.processors;
    unsigned hosts = has_spare_processors ? root_host_count(root) : size;
    for (unsigned index = 0; count && index < hosts && atomic_load(&root->nest.sleepers); index++) {
        struct host *host = root_host(root, index);
        count -= host && host_wake(host);
    }
    while (count && has_spare_processors && helper_hire(root))
        count--;
}

static struct strand *lodger_of(struct link *link)
{
    return CONTAINER_OF(link, struct strand, link);
}

// Under the victim's lock.
static bool is_stuck(struct host *victim, uint64_t now)
{
    unsigned beat = load_relaxed(&victim->beat);
    if (!victim->seen_at || victim->seen_beat != beat) {
        victim->seen_beat = beat;
        victim->seen_at = now;
    }
    return now >= victim->seen_at + STUCK_AFTER;
}

static bool grace_is_over(struct host *victim, uint64_t now)
{
    if (!victim->first_seen_at)
        victim->first_seen_at = now;
    return now >= victim->first_seen_at + STEAL_GRACE;
}

// A helper has no place of its own, and goes to that of its lodger.
static bool suits(const struct strand *lodger, struct host *host)
{
    return !lodger->is_seated &&
           (lodger->place == NO_PLACE || host->is_helper || lodger->place == load_relaxed(&host->home_place));
}

// From the back, since the victim is about to run those at the front. Taking half starts a large team in a tree.
static size_t take_half(struct host *victim, struct host *thief, enum steal when, struct strand *stolen[MOST_STOLEN])
{
    size_t count = 0;
    uint64_t now = clock_now();
    spinlock_take(&victim->lock);
    bool takes_any = is_stuck(victim, now);
    bool takes_some = takes_any || when == STEAL_AT_ONCE || (when == STEAL_AFTER_GRACE && grace_is_over(victim, now));
    size_t most = takes_some ? earlier_of((load_relaxed(&victim->movable) + 1) / 2, MOST_STOLEN) : 0;
    for (struct link *link = victim->ready_lodgers.last; link && count < most; link = link->previous) {
        struct strand *lodger = lodger_of(link);
        if (lodger->is_movable && lodger->root == load_relaxed(&thief->root) && (takes_any || suits(lodger, thief)))
            stolen[count++] = lodger;
    }
    for (size_t i = 0; i < count; i++) {
        host_dequeue(victim, stolen[i]);
        stolen[i]->is_seated = false;
        atomic_fetch_sub(&victim->duties, 1);
    }
    spinlock_drop(&victim->lock);
    return count;
}

bool balance_steal(struct host *thief, struct team *root, enum steal when)
{
    unsigned hosts = thief->borrower || !keeps_hosts(root) ? 0 : root_host_count(root);
    struct member *member = load_relaxed(&thief->root_member);
    unsigned first = member ? member->number + 1 : 0;
    for (unsigned step = 0; step < hosts; step++) {
        struct host *victim = root_host(root, (first + step) % hosts);
        if (!victim || victim == thief || !atomic_load(&victim->movable))
            continue;
        struct strand *stolen[MOST_STOLEN];
        size_t count = take_half(victim, thief, when, stolen);
        thief->has_seen_waiting |= !count;
        if (!count)
            continue;
        bool has_left_some = load_relaxed(&victim->movable);
        for (size_t i = count; i > 0; i--)
            host_adopt(thief, stolen[i - 1]);
        balance_wake(root, (count > 1) + has_left_some);
        return true;
    }
    return false;
}

static bool runs_lesser_task(struct host *host, int priority)
{
    struct member *member = load_relaxed(&host->root_member);
    return member && !load_relaxed(&host->duties) && load_relaxed(&member->refuses) != REFUSAL_IMPLICIT &&
           !load_relaxed(&member->is_idle) && load_relaxed(&member->runs) < priority;
}

static bool is_free(struct host *host)
{
    return !load_relaxed(&host->duties) && load_relaxed(&host->mood) != HOST_BUSY;
}

// An idle host, or else one whose outer task is less urgent than `priority`.
static struct host *find_lesser_host(struct host *own, const struct strand *lodger, int priority)
{
    struct host *found = NULL;
    for (unsigned index = 0, hosts = root_host_count(lodger->root); index < hosts; index++) {
        struct host *host = root_host(lodger->root, index);
        if (!host || host == own || !suits(lodger, host))
            continue;
        if (is_free(host))
            return host;
        if (runs_lesser_task(host, priority) && (!found || root_priority_on(host) < root_priority_on(found)))
            found = host;
    }
    return found;
}

// The least loaded host on the lodger's place, or else a helper. Failing that, the opener's thread goes there.
static struct host *find_host_on_place(struct host *own, const struct strand *lodger)
{
    struct host *found = NULL;
    for (unsigned index = 0, size = load_relaxed(&lodger->root->size); index < size; index++) {
        struct host *host = root_host(lodger->root, index);
        if (host && suits(lodger, host) && (!found || load_relaxed(&host->duties) < load_relaxed(&found->duties)))
            found = host;
    }
    if (!found)
        found = find_lesser_host(own, lodger, 0);
    return found ? found : helper_hire(lodger->root);
}

static struct host *choose_host(struct host *own, struct strand *lodger)
{
    struct host *seat = load_relaxed(&lodger->host);
    if (seat)
        return seat;
    if (lodger->place != NO_PLACE && lodger->place != own->current->place)
        return find_host_on_place(own, lodger);
    int priority = priority_of_rank(lodger->team->nest.rank);
    return priority ? find_lesser_host(own, lodger, priority) : NULL;
}

void balance_launch(struct host *own, struct team *team, unsigned size)
{
    bool may_share = keeps_hosts(team->nest.root);
    if (may_share && (uint32_t)team->nest.rank >= ORDER_GANGS)
        gang_seat(own, team, size);
    struct list kept = {0};
    int kept_count = 0;
    for (unsigned number = 1; number < size; number++) {
        struct strand *lodger = team->members[number]->own_strand;
        struct host *host = may_share ? choose_host(own, lodger) : NULL;
        if (host && host != own && host_receive(host, lodger))
            continue;
        lodger->is_seated = false;
        store_relaxed(&lodger->host, own);
        list_append(&kept, &lodger->link);
        kept_count++;
    }
    spinlock_take(&own->lock);
    for (struct link *link = kept.first, *next; link; link = next) {
        next = link->next;
        host_enqueue(own, lodger_of(link));
    }
    spinlock_drop(&own->lock);
    // Also the fence against a host that goes to sleep: it sees the lodgers, or we see it among the sleepers.
    atomic_fetch_add(&own->duties, kept_count + 1);
    host_keep_ticking(own);
    balance_wake(team->nest.root, kept_count < WAKE_FAN ? kept_count : WAKE_FAN);
    watch_prepare();
}

void balance_shed(struct host *host)
{
    struct team *root = load_relaxed(&host->root);
    if (!root || !keeps_hosts(root) || !load_relaxed(&host->movable))
        return;
    spinlock_take(&host->lock);
    struct host *other = NULL;
    struct strand *lodger = NULL;
    for (struct link *link = host->ready_lodgers.first; link && !lodger; link = link->next)
        if (lodger_of(link)->is_movable && !lodger_of(link)->is_seated)
            lodger = lodger_of(link);
    if (lodger && priority_of_rank(lodger->rank) < INT32_MAX)
        other = find_lesser_host(host, lodger, priority_of_rank(lodger->rank) + 1);
    if (other)
        host_dequeue(host, lodger);
    spinlock_drop(&host->lock);
    if (!other)
        return;
    if (!host_receive(other, lodger))
        host_adopt(host, lodger);
    atomic_fetch_sub(&host->duties, 1);
}

bool balance_evict(struct host *host, bool (*may_leave)(const struct strand *))
{
    spinlock_take(&host->lock);
    struct link *link = host->ready_lodgers.first;
    while (link && !may_leave(lodger_of(link)))
        link = link->next;
    if (link)
        host_dequeue(host, lodger_of(link));
    spinlock_drop(&host->lock);
    if (link)
        helper_dedicate(host, lodger_of(link));
    return link;
}
