#include "sched/core/ready.h"

#include "base/clock.h"
#include "sched/core/anchor.h"
#include "sched/core/announce.h"
#include "sched/core/kin.h"

// With this many, those that have yielded go before cold tasks, which might each yield and keep a stack too.
// But only so often in a row, since they may be polling for one of those.
enum { MANY_READY = 128, MOST_EARLY_TURNS = 128 };

static struct context *context_of(struct link *link)
{
    return CONTAINER_OF(link, struct context, link);
}

static struct context *sleeper_of(struct link *link)
{
    return CONTAINER_OF(link, struct context, sleeper_link);
}

static int64_t rank(const struct context *context)
{
    return 2 * (int64_t)context->urgency + !context->is_behind;
}

static void add_to(atomic_int *count, int change)
{
    store_relaxed(count, load_relaxed(count) + change);
}

static void note_top(struct ready_list *ready)
{
    store_relaxed(&ready->top, ready->contexts.first ? context_of(ready->contexts.first)->urgency : 0);
}

static void insert_in_order(struct list *list, struct context *context, bool before_equals)
{
    if (before_equals) {
        struct link *next = list->first;
        while (next && rank(context_of(next)) > rank(context))
            next = next->next;
        list_insert_before(list, next, &context->link);
        return;
    }
    struct link *previous = list->last;
    while (previous && rank(context_of(previous)) < rank(context))
        previous = previous->previous;
    list_insert_after(list, previous, &context->link);
}

static void insert(struct member *member, struct context *context, enum ready_place place)
{
    struct ready_list *ready = &member->ready;
    context->urgency = context_urgency(member->team, context, context->task);
    context->is_behind = place == READY_BEHIND_COLD;
    context->ready_since = 0;
    insert_in_order(&ready->contexts, context, place == READY_FIRST);
    note_top(ready);
    add_to(&ready->count, 1);
    add_to(&ready->migratable, context->is_migratable);
    // Against the member's announcement that it sleeps, or of what it runs: one side sees the other.
    atomic_fetch_add(&ready->arrivals, 1);
}

static struct context *take(struct ready_list *ready, struct context *context)
{
    list_remove(&ready->contexts, &context->link);
    note_top(ready);
    add_to(&ready->count, -1);
    add_to(&ready->migratable, -context->is_migratable);
    store_relaxed(&context->state, CONTEXT_RUNNING);
    return context;
}

static bool claim(struct context *context)
{
    unsigned expected = CONTEXT_WAITING;
    return atomic_load(&context->state) == CONTEXT_WAITING &&
           atomic_compare_exchange_strong(&context->state, &expected, CONTEXT_READY);
}

static void remove_sleeper(struct ready_list *ready, struct context *context)
{
    if (!context->deadline)
        return;
    context->deadline = 0;
    list_remove(&ready->sleepers, &context->sleeper_link);
    store_relaxed(&ready->next_deadline, ready->sleepers.first ? sleeper_of(ready->sleepers.first)->deadline : 0);
}

void context_wake(struct context *context)
{
    if (!claim(context))
        return;
    struct member *member = load_relaxed(&context->member);
    spinlock_take(&member->ready.lock);
    remove_sleeper(&member->ready, context);
    insert(member, context, READY_LAST);
    struct arrival arrival = {.urgency = context->urgency, .is_migratable = context->is_migratable};
    spinlock_drop(&member->ready.lock);
    announce_context(member, arrival);
}

void ready_add_running(struct member *member, enum ready_place place)
{
    struct context *context = member->context;
    store_relaxed(&context->state, CONTEXT_READY);
    spinlock_take(&member->ready.lock);
    insert(member, context, place);
    spinlock_drop(&member->ready.lock);
}

void ready_add_sleeper(struct member *member, struct context *context, uint64_t deadline)
{
    struct ready_list *ready = &member->ready;
    spinlock_take(&ready->lock);
    struct link *previous = ready->sleepers.last;
    while (previous && sleeper_of(previous)->deadline > deadline)
        previous = previous->previous;
    context->deadline = deadline;
    list_insert_after(&ready->sleepers, previous, &context->sleeper_link);
    store_relaxed(&ready->next_deadline, sleeper_of(ready->sleepers.first)->deadline);
    spinlock_drop(&ready->lock);
}

void ready_remove_sleeper(struct member *member, struct context *context)
{
    spinlock_take(&member->ready.lock);
    remove_sleeper(&member->ready, context);
    spinlock_drop(&member->ready.lock);
}

bool ready_expire(struct member *member)
{
    struct ready_list *ready = &member->ready;
    uint64_t deadline = load_relaxed(&ready->next_deadline);
    uint64_t now = deadline ? clock_now() : 0;
    if (!deadline || now < deadline)
        return false;
    spinlock_take(&ready->lock);
    while (ready->sleepers.first && sleeper_of(ready->sleepers.first)->deadline <= now) {
        struct context *context = sleeper_of(ready->sleepers.first);
        remove_sleeper(ready, context);
        if (claim(context))
            insert(member, context, READY_LAST);
    }
    spinlock_drop(&ready->lock);
    return true;
}

uint64_t ready_next_urgent_deadline(struct member *member, int urgency)
{
    enum { MOST_LOOKS = 64 };
    struct ready_list *ready = &member->ready;
    if (!load_relaxed(&ready->next_deadline))
        return 0;
    spinlock_take(&ready->lock);
    struct link *link = ready->sleepers.first;
    for (unsigned looks = 0; link && sleeper_of(link)->task->urgency <= urgency; looks++)
        link = looks < MOST_LOOKS ? link->next : NULL;
    uint64_t deadline = link ? sleeper_of(link)->deadline : 0;
    spinlock_drop(&ready->lock);
    return deadline;
}

void ready_rank_again(struct member *member)
{
    struct ready_list *ready = &member->ready;
    spinlock_take(&ready->lock);
    struct link *link = ready->contexts.first;
    ready->contexts = (struct list){0};
    while (link) {
        struct context *context = context_of(link);
        link = link->next;
        context->urgency = context_urgency(member->team, context, context->task);
        insert_in_order(&ready->contexts, context, false);
    }
    note_top(ready);
    spinlock_drop(&ready->lock);
}

static struct context *first_allowed(struct member *member, struct link *link, bool backwards)
{
    while (link && !anchor_allows_context(member, context_of(link)))
        link = backwards ? link->previous : link->next;
    return link ? context_of(link) : NULL;
}

static bool claim_early_turn(struct member *member)
{
    if (load_relaxed(&member->ready.count) < MANY_READY || member->early_turns == MOST_EARLY_TURNS)
        return false;
    member->early_turns++;
    return true;
}

struct context *ready_take_next(struct member *member, int cold, int *least)
{
    struct ready_list *ready = &member->ready;
    if (!load_relaxed(&ready->count))
        return NULL;
    spinlock_take(&ready->lock);
    struct context *context = first_allowed(member, ready->contexts.first, false);
    if (context && context->urgency < *least)
        context = NULL;
    if (context) {
        bool wins_a_tie = !context->is_behind || member->cold_starts >= context->turn || claim_early_turn(member);
        if (context->urgency > cold || (context->urgency == cold && wins_a_tie)) {
            take(ready, context);
        } else {
            *least = context->urgency + wins_a_tie;
            context = NULL;
        }
    }
    spinlock_drop(&ready->lock);
    return context;
}

static struct context *first_of_least_urgent(struct member *member)
{
    struct context *context = first_allowed(member, member->ready.contexts.last, true);
    for (struct context *earlier = context; earlier && rank(earlier) == rank(context);) {
        context = earlier;
        earlier = first_allowed(member, earlier->link.previous, true);
    }
    return context;
}

struct context *ready_take_last(struct member *member)
{
    struct ready_list *ready = &member->ready;
    spinlock_take(&ready->lock);
    struct list *all = &ready->contexts;
    bool are_equal = all->first && rank(context_of(all->first)) == rank(context_of(all->last));
    struct context *context = are_equal ? first_allowed(member, all->first, false) : first_of_least_urgent(member);
    if (context)
        take(ready, context);
    spinlock_drop(&ready->lock);
    return context;
}

struct context *ready_take_best(struct member *owner, const struct context_rating *rating)
{
    struct ready_list *ready = &owner->ready;
    struct context *best = NULL;
    uint64_t best_rate = 0;
    spinlock_take(&ready->lock);
    for (struct link *link = ready->contexts.first; link && best_rate != UINT64_MAX; link = link->next) {
        uint64_t rate = rating->rate(rating, context_of(link));
        if (rate > best_rate) {
            best = context_of(link);
            best_rate = rate;
        }
    }
    if (best)
        take(ready, best);
    spinlock_drop(&ready->lock);
    if (best && rating->taker != owner) {
        atomic_fetch_sub(&ready->suspended, 1);
        atomic_fetch_add(&rating->taker->ready.suspended, 1);
        store_relaxed(&best->member, rating->taker);
    }
    return best;
}
