#include "sched/core/claim.h"

#include "base/futex.h"
#include "sched/core/announce.h"
#include "sched/core/awaited.h"
#include "sched/core/dispatch.h"
#include "sched/core/hooks.h"
#include "sched/core/on_spare.h"
#include "sched/core/pinned.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"

// Most claims are for a short critical section, and end sooner than a thread could be handed over.
enum { SPINS_FOR_NUMBER = 200 };

OWN_CACHE_LINE atomic_bool members_may_be_shared;

void claims_drop_lock(struct member *member)
{
    struct aside *aside = &member->aside;
    bool has_waiters = load_relaxed(&aside->has_waiters);
    if (unlikely(has_waiters)) {
        store_relaxed(&aside->has_waiters, false);
        atomic_fetch_add(&aside->turn, 1);
    }
    spinlock_drop(&member->ready.lock);
    if (unlikely(has_waiters))
        futex_wake(&aside->turn, INT32_MAX);
}

struct standing standing_of(const struct member *member)
{
    struct standing standing = {load_relaxed(&member->aside.user), {UINT64_MAX, UINT64_MAX}};
    struct link *first = member->aside.keepers.list.first;
    const struct context *keeper = first ? CONTAINER_OF(first, struct context, keeper_node.link) : NULL;
    // One that a pinned context has come over, or no longer allows, has lost the member, and the pinned context may
    // need the newcomer.
    if (keeper &&
        (!member->pinned || (keeper->sequence > member->pinned->sequence && pinned_allows_context(member, keeper))))
        standing.keeper = keeper->keeper_node.key;
    return standing;
}

bool must_give_way(struct sorted_key keeper, const struct context *context)
{
    // A donation may have changed its urgency since it became a keeper itself.
    return key_is_before(keeper, seniority_of(context)) && keeper.minor != context->aside_since;
}

static bool is_junior_to_runner(const struct member *principal, const struct context *context)
{
    uint64_t since = principal->aside.runner_since;
    return since && since < context->aside_since && principal->aside.runner_urgency == context->urgency;
}

// Spares could pass the number among themselves for ever, while its member stood idle for want of it.
static bool has_idle_principal(const struct member *member)
{
    return member_is_spare(member) && atomic_load(&member->principal->is_idle) &&
           load_relaxed(&member->principal->aside.user) != member->context;
}

// On failure `*turn` is what to wait on.
static bool try_claim(struct member *member, bool can_give_way, unsigned *turn)
{
    struct member *principal = member->principal;
    struct context *context = member->context;
    struct aside *aside = &principal->aside;
    if (load_relaxed(&aside->user) == context)
        return true;
    int urgency = context_urgency(member->team, context, member->task);
    bool is_spare = member_is_spare(member);
    spinlock_take(&principal->ready.lock);
    context->urgency = urgency;
    struct standing standing = standing_of(principal);
    bool is_free = !standing.user && (!is_spare || pinned_allows_context(principal, context));
    if (is_free && can_give_way)
        is_free = !must_give_way(standing.keeper, context) && !(is_spare && is_junior_to_runner(principal, context));
    if (is_free) {
        store_relaxed(&aside->user, context);
    } else if (turn) {
        store_relaxed(&aside->has_waiters, true);
        *turn = load_relaxed(&aside->turn);
    }
    spinlock_drop(&principal->ready.lock);
    return is_free;
}

static bool try_for_lock(struct member *member)
{
    if (!member_is_shared(member) || member->is_forked)
        return true;
    for (unsigned spins = 0; spins < SPINS_FOR_NUMBER; spins++) {
        const struct context *user = load_relaxed(&member->principal->aside.user);
        if (!user || user == member->context)
            break;
        cpu_relax();
    }
    // A second lock is never a reason to wait.
    return (!has_idle_principal(member) && try_claim(member, false, NULL)) || (preempt_holds_now() & HOLD_ANY);
}

// The opener below a nested team's first member, unless a suspended holder keeps that one's claim. Else null.
static struct member *opener_to_claim(const struct member *member)
{
    struct member *opener = member_below(member);
    return opener && !(member->outer_holds & HOLD_ANY) && !pinned_holds_lock(member) ? opener : NULL;
}

bool claim_try(struct member *member)
{
    struct member *opener = opener_to_claim(member);
    return (!opener || claim_try(opener)) && try_for_lock(member);
}

void claim_for_lock(struct member *member)
{
    for (; !claim_try(member); member = this_member()) {
        struct member *opener = opener_to_claim(member);
        if (opener && !claim_try(opener))
            sched_hooks.act_as_opener(member, claim_for_lock);
        else
            claim_slowly(member, NEEDS_LOCK);
    }
}

bool has_claim_for_lock(const struct member *member)
{
    for (; member; member = opener_to_claim(member))
        if (load_relaxed(&member->principal->aside.user) == member->context && !member->context->bound_tasks)
            return true;
    return false;
}

static void wait_for_turn(struct member *member, unsigned turn)
{
    bool is_spare = member_is_spare(member);
    trace_waiting(member, STOP_LOCK);
    if (is_spare)
        atomic_store(&member->is_idle, true);
    futex_wait(&member->principal->aside.turn, turn, NEVER);
    if (is_spare)
        atomic_store(&member->is_idle, false);
    trace_wait_over();
}

// Whether the running context can leave its thread to wait for a member, as against waiting where it is.
static bool can_leave(struct member *member)
{
    return member_is_spare(member) ? preempt_caller_can_move() : aside_refusal(member, AT_DEAD_END, NULL) == NO_REFUSAL;
}

struct member *claim_slowly(struct member *member, enum need need)
{
    struct context *context = member->context;
    if (member->is_forked)
        return member;
    if (load_relaxed(&member->principal->aside.user) == context && !(need == NEEDS_THREAD && member_is_spare(member)))
        return member;
    bool leaves = can_leave(member);
    bool gives_way = leaves && need != NEEDS_LOCK && !context->bound_tasks && !(preempt_holds_now() & HOLD_ANY);
    context->task = member->task;
    context->holds = preempt_holds_now() & HOLD_ANY;
    context->needs_since = monitor_looks();
    store_release(&context->need, need); // with the three above, to the monitor and to idle members
    for (unsigned turn = 0; member_is_shared(member);) {
        bool is_spare = member_is_spare(member);
        bool wants_thread = is_spare && leaves && (need == NEEDS_THREAD || has_idle_principal(member));
        if (!wants_thread && try_claim(member, gives_way, &turn))
            break;
        if (wants_thread || (is_spare && leaves && atomic_load(&member->is_recalled))) {
            member = on_spare_leave(member, READY_FIRST);
        } else if (leaves && !is_spare) {
            suspension_begin(member, SCOPE_NOTHING, AT_SAFE_POINT);
            member = suspension_switch_ready(member, (struct step){0}, READY_FIRST, STOP_LOCK);
        } else {
            wait_for_turn(member, turn);
        }
    }
    store_relaxed(&context->need, NEEDS_NOTHING);
    return member;
}

void claim_abandon(struct member *member)
{
    struct member *principal = member->principal;
    if (load_relaxed(&principal->aside.user) != member->context)
        return;
    spinlock_take(&principal->ready.lock);
    store_relaxed(&principal->aside.user, NULL);
    int urgency = load_relaxed(&principal->ready.top);
    claims_drop_lock(principal);
    if (member != principal)
        announce_context(principal, (struct arrival){.urgency = urgency});
}

void claim_release_slowly(struct member *member)
{
    if (member->context->bound_tasks)
        return;
    if (preempt_holds_now() & HOLD_ANY)
        preempt_defer(); // which comes back here
    else
        claim_abandon(member);
}

void claim_release_running(void)
{
    for (struct member *member = this_member(); member; member = opener_to_claim(member))
        claim_release(member);
}

void claim_end_task_slowly(struct member *member)
{
    spinlock_take(&member->ready.lock);
    member->aside.runner_since = 0;
    if (load_relaxed(&member->aside.user) == member->context)
        store_relaxed(&member->aside.user, NULL);
    claims_drop_lock(member);
}
