#include "sched/core/ready.h"

#include "sched/core/announce.h"
#include "sched/core/awaited.h"
#include "sched/core/claim.h"
#include "sched/core/hooks.h"
#include "sched/core/taker.h"
#include "sched/core/watch.h"

// With this many, those that have yielded go before cold tasks, which might each yield and keep a stack too.
// But only so often in a row, since they may be polling for one of those.
enum { MANY_READY = 128, MOST_EARLY_TURNS = 128 };

#define PLACE_OF_IDLEST UINT64_MAX

struct watch watch;

static struct context *context_of(struct link *link)
{
    return link ? CONTAINER_OF(link, struct context, node.link) : NULL;
}

static struct context *sleeper_of(struct link *link)
{
    return link ? CONTAINER_OF(link, struct context, sleeper_node.link) : NULL;
}

static struct ready_list *list_of(const struct context *context)
{
    return &load_relaxed(&context->member)->ready;
}

// Smaller goes first.
static uint64_t place_of(const struct context *context)
{
    return context->wants_full_weight ? PLACE_OF_IDLEST
                                      : 2 * (uint64_t)(INT32_MAX - context->urgency) + context->is_behind;
}

static int urgency_in_line(const struct context *context)
{
    return context && !context->wants_full_weight ? context->urgency : 0;
}

static void add_to(atomic_int *count, int change)
{
    store_relaxed(count, load_relaxed(count) + change);
}

static void note_top(struct ready_list *ready)
{
    store_relaxed(&ready->top, urgency_in_line(context_of(ready->contexts.list.first)));
}

static void insert(struct member *member, struct context *context, enum ready_place place)
{
    struct ready_list *ready = &member->ready;
    struct team *team = member->team;
    bool has_asked = load_relaxed(&team->has_asked);
    ASSERT(!context->is_listed && load_relaxed(&context->state) == CONTEXT_READY);
    context->urgency = context_urgency(team, context, context->task);
    context->is_listed = true;
    context->is_behind = place == READY_BEHIND_COLD;
    context->wants_full_weight = place == READY_FOR_SPARE;
    context->is_movable = has_asked && context_is_movable(context);
    context->is_prompt = context->is_movable && !context->is_behind;
    context->ready_look = monitor_looks();
    sorted_insert(&ready->contexts, &context->node, (struct sorted_key){place_of(context), place != READY_FIRST},
                  place == READY_FIRST);
    note_top(ready);
    add_to(&ready->count, 1);
    add_to(&ready->movable, context->is_movable);
    if (context->is_prompt)
        atomic_fetch_add(&team->prompt, 1);
    // Against the member's announcement that it sleeps, or of what it runs: one side sees the other.
    atomic_fetch_add(&ready->arrivals, 1);
}

void ready_take(struct context *context)
{
    struct member *member = load_relaxed(&context->member);
    struct ready_list *ready = &member->ready;
    ASSERT(context->is_listed && load_relaxed(&ready->lock.held));
    context->is_listed = false;
    sorted_remove(&ready->contexts, &context->node);
    note_top(ready);
    add_to(&ready->count, -1);
    add_to(&ready->movable, -context->is_movable);
    if (context->is_prompt)
        atomic_fetch_sub(&member->team->prompt, 1);
    context_change_state(context, CONTEXT_READY, CONTEXT_RUNNING);
}

static void note_next_deadline(struct ready_list *ready)
{
    const struct context *first = sleeper_of(ready->sleepers.list.first);
    store_relaxed(&ready->next_deadline, first && first->deadline != NEVER ? first->deadline : 0);
}

static void remove_sleeper(struct ready_list *ready, struct context *context)
{
    if (!context->deadline)
        return;
    context->deadline = 0;
    sorted_remove(&ready->sleepers, &context->sleeper_node);
    note_next_deadline(ready);
}

void context_wake(struct context *context)
{
    if (!context_end_wait(context, CONTEXT_READY))
        return;
    if (unlikely(context->parked)) {
        sched_hooks.wake_microthread(context->parked);
        return;
    }
    struct member *member = load_relaxed(&context->member);
    spinlock_take(&member->ready.lock);
    remove_sleeper(&member->ready, context);
    insert(member, context, READY_LAST);
    struct member *spare = load_relaxed(&context->spare);
    // A pinned context keeps even an idle member from it.
    struct arrival arrival = {context->urgency, context->is_movable, context->is_movable && member->pinned};
    spinlock_drop(&member->ready.lock);
    if (spare)
        idle_wake(spare);
    else
        announce_context(member, arrival);
}

void ready_add(struct context *context, enum ready_place place)
{
    struct member *member = load_relaxed(&context->member);
    context_change_state(context, CONTEXT_RUNNING, CONTEXT_READY);
    spinlock_take(&member->ready.lock);
    insert(member, context, place);
    spinlock_drop(&member->ready.lock);
}

void ready_add_sleeper(struct context *context, uint64_t deadline)
{
    struct ready_list *ready = list_of(context);
    spinlock_take(&ready->lock);
    ASSERT(!context->deadline);
    context->deadline = deadline;
    // A signal ends the last one's wait. Of equals that is the earliest task, which on libgomp would have had the
    // thread.
    sorted_insert(&ready->sleepers, &context->sleeper_node, (struct sorted_key){deadline, ~context->aside_since},
                  false);
    note_next_deadline(ready);
    spinlock_drop(&ready->lock);
}

bool ready_take_own(struct context *context)
{
    struct ready_list *ready = list_of(context);
    spinlock_take(&ready->lock);
    bool is_listed = context->is_listed;
    if (is_listed)
        ready_take(context);
    spinlock_drop(&ready->lock);
    return is_listed;
}

bool ready_take_waiting(struct member *member, struct context *context)
{
    spinlock_take(&member->ready.lock);
    struct taker taker = taker_of_own(member);
    // The state first: a spare that has taken the context may not be on its stack yet, and may come to wait there.
    bool is_taken = load_relaxed(&context->member) == member && atomic_load(&context->state) == CONTEXT_WAITING &&
                    context_may_run_on(context, &taker) && context_end_wait(context, CONTEXT_RUNNING);
    if (is_taken)
        remove_sleeper(&member->ready, context);
    spinlock_drop(&member->ready.lock);
    return is_taken;
}

void ready_withdraw(struct context *context)
{
    if (!context_end_wait(context, CONTEXT_RUNNING)) {
        // Its waker is a few instructions from listing it, unless that thread has lost its processor.
        for (unsigned round = 0; !ready_take_own(context); round++)
            spinlock_back_off(round);
    } else if (context->deadline) {
        struct ready_list *ready = list_of(context);
        spinlock_take(&ready->lock);
        remove_sleeper(ready, context);
        spinlock_drop(&ready->lock);
    }
}

// A sleeper that does not wait yet looks at the time itself.
static void wake_sleeper(struct member *member, struct context *context)
{
    remove_sleeper(&member->ready, context);
    if (context_end_wait(context, CONTEXT_READY))
        insert(member, context, READY_LAST);
}

bool ready_expire(struct member *member)
{
    struct ready_list *ready = &member->ready;
    uint64_t deadline = load_relaxed(&ready->next_deadline);
    uint64_t now = deadline ? clock_now() : 0;
    if (!deadline || now < deadline)
        return false;
    spinlock_take(&ready->lock);
    for (struct context *first; (first = sleeper_of(ready->sleepers.list.first)) && first->deadline <= now;)
        wake_sleeper(member, first);
    spinlock_drop(&ready->lock);
    return true;
}

bool ready_has_sleepers(const struct member *member)
{
    return __atomic_load_n(&member->ready.sleepers.root, __ATOMIC_RELAXED);
}

static bool may_be_interrupted(const struct context *context, bool may_restart)
{
    return scope_is_call(context->scope) && !load_relaxed(&context->spare) &&
           !(may_restart && context->deadline == NEVER);
}

void ready_interrupt_sleeper(struct member *member, bool may_restart)
{
    spinlock_take(&member->ready.lock);
    struct context *context = sleeper_of(member->ready.sleepers.list.last);
    while (context && !may_be_interrupted(context, may_restart))
        context = sleeper_of(context->sleeper_node.link.previous);
    if (context) {
        atomic_store(&context->is_interrupted, true);
        wake_sleeper(member, context);
    }
    spinlock_drop(&member->ready.lock);
}

uint64_t ready_next_urgent_deadline(struct member *member, int urgency)
{
    enum { MOST_LOOKS = 64 }; // the monitor finds the others, a little late
    struct ready_list *ready = &member->ready;
    if (!load_relaxed(&ready->next_deadline))
        return 0;
    spinlock_take(&ready->lock);
    struct link *link = ready->sleepers.list.first;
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
    struct link *link = ready->contexts.list.first;
    ready->contexts = (struct sorted){0};
    while (link) {
        struct context *context = context_of(link);
        link = link->next;
        context->urgency = context_urgency(member->team, context, context->task);
        sorted_insert(&ready->contexts, &context->node, (struct sorted_key){place_of(context), context->node.key.minor},
                      false);
    }
    note_top(ready);
    spinlock_drop(&ready->lock);
}

struct context *ready_after(struct member *member, struct context *context)
{
    return context_of(context ? context->node.link.next : member->ready.contexts.list.first);
}

bool ready_is_stranded(const struct context *context, unsigned looks)
{
    const struct ready_list *ready = list_of(context);
    unsigned now = monitor_looks();
    // If the member has served one that stood behind it, it has been passed over.
    bool line_moves = now - ready->served_look < looks && ready->served_place == place_of(context) &&
                      (int)(context->ready_look - ready->served_ready_look) >= 0;
    return context->wants_full_weight || (now - context->ready_look >= looks && !line_moves);
}

static bool claim_early_turn(struct member *member)
{
    if (load_relaxed(&member->ready.count) < MANY_READY || member->early_turns == MOST_EARLY_TURNS)
        return false;
    member->early_turns++;
    return true;
}

// One that went to the front, as a preempted one does again and again, moves nobody forward.
static void serve(struct ready_list *ready, struct context *context)
{
    if (context->node.key.minor) {
        ready->served_place = place_of(context);
        ready->served_look = monitor_looks();
        ready->served_ready_look = context->ready_look;
    }
    ready_take(context);
}

struct context *ready_take_next(struct member *member, int cold, int *least)
{
    struct ready_list *ready = &member->ready;
    if (!load_relaxed(&ready->count))
        return NULL;
    spinlock_take(&ready->lock);
    struct taker taker = taker_of_own(member);
    struct context *context = ready_after(member, NULL);
    while (context && !context_may_run_on(context, &taker))
        context = ready_after(member, context);
    int urgency = urgency_in_line(context);
    if (urgency < *least)
        context = NULL;
    if (context) {
        bool wins_a_tie = !context->is_behind || member->cold_starts >= context->turn || claim_early_turn(member);
        if (urgency > cold || (urgency == cold && wins_a_tie)) {
            serve(ready, context);
        } else {
            *least = urgency + wins_a_tie;
            context = NULL;
        }
    }
    spinlock_drop(&ready->lock);
    return context;
}
