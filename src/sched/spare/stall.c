#include "sched/spare/stall.h"

#include "preempt/activity.h"
#include "sched/core/aside.h"
#include "sched/core/idle.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"
#include "sched/spare/spare.h"

enum { MOST_DOUBLINGS = 16 };

static enum activity activity_since_last_look(struct member *member, uint64_t spent, uint64_t polls)
{
    if (atomic_load(&member->is_idle) || (spent && spent <= polls * POLL_COST))
        return ACTIVITY_WAITS;
    if (spent < LOOK_PERIOD / 10 && thread_is_blocked(preempt_thread_id(member->worker->target)))
        return spent ? ACTIVITY_WAITS : ACTIVITY_IS_BLOCKED;
    // One that has had no processor is still doing what it did.
    return spent || member->sample.activity == ACTIVITY_IS_BLOCKED ? ACTIVITY_COMPUTES : member->sample.activity;
}

// Returns whether it computes.
static bool take_sample(struct member *member)
{
    struct sample *sample = &member->sample;
    if (!load_acquire(&member->has_entered))
        return true;
    uint64_t time = thread_processor_time(preempt_thread_id(member->worker->target));
    uint64_t polls = load_relaxed(&member->polls);
    *sample =
        (struct sample){time, polls, activity_since_last_look(member, time - sample->time, polls - sample->polls)};
    return sample->activity == ACTIVITY_COMPUTES;
}

static bool anything_computes(struct team *team, unsigned size)
{
    bool computes = false;
    for (unsigned number = 0; number < size; number++)
        computes |= take_sample(team->members[number]);
    for (struct member *spare = spare_after(team, NULL); spare; spare = spare_after(team, spare))
        computes |= take_sample(spare);
    return computes;
}

static bool may_be_waiting(const struct member *member, const struct context *context)
{
    return member->sample.activity == ACTIVITY_IS_BLOCKED ||
           __atomic_load_n(&context->polls, __ATOMIC_RELAXED) >= POLLS_PER_TURN;
}

// A task that polls, or is blocked in a call, may be waiting for the newcomer that has given way to it.
static void release_from_blocked_keepers(struct member *member)
{
    bool has_released = false;
    spinlock_take(&member->ready.lock);
    if (member->aside.runner_since && may_be_waiting(member, __atomic_load_n(&member->context, __ATOMIC_RELAXED))) {
        member->aside.runner_since = 0;
        has_released = true;
    }
    for (struct link *link = member->aside.spares.first; link; link = link->next) {
        struct member *spare = CONTAINER_OF(link, struct member, spare_link);
        if (spare->carried->is_keeper && may_be_waiting(spare, spare->carried)) {
            aside_stop_keeping(spare->carried);
            has_released = true;
        }
    }
    if (!has_released) {
        spinlock_drop(&member->ready.lock);
        return;
    }
    claims_drop_lock(member);
    idle_wake(member);
}

struct census {
    uint64_t starts, completions;
    size_t aside;
    bool has_queued, has_claim_waiters;
};

static struct census take_census(struct team *team, unsigned size)
{
    struct census census = {0};
    for (unsigned number = 0; number < size; number++) {
        struct member *member = team->members[number];
        census.starts += __atomic_load_n(&member->cold_starts, __ATOMIC_RELAXED);
        census.completions += load_relaxed(&member->completions);
        census.aside += (size_t)load_relaxed(&member->aside.count);
        census.has_queued |= queue_has_tasks(&member->queue);
        census.has_claim_waiters |= load_relaxed(&member->aside.has_waiters);
    }
    return census;
}

// Those that wait for the task that they could not queue. Returns whether there are any.
static bool visit_creators(struct team *team, unsigned size, bool wakes)
{
    enum { MOST_AT_ONCE = 64 };
    bool has_found = false;
    for (unsigned number = 0; number < size; number++) {
        struct member *member = team->members[number];
        struct context *creators[MOST_AT_ONCE];
        size_t count = 0;
        spinlock_take(&member->ready.lock);
        for (struct link *link = member->aside.limits.last; link && count < MOST_AT_ONCE; link = link->previous) {
            struct context *context = CONTAINER_OF(link, struct context, limit.link);
            if (context->limit.is_of_creator)
                creators[count++] = context;
        }
        spinlock_drop(&member->ready.lock);
        has_found |= count;
        while (wakes && count)
            context_wake(creators[--count]);
    }
    return has_found;
}

// A task that is blocked in a call may be so for as long as a connection lasts, and its creator has others to accept.
static bool is_held_up_by_call(struct member *member)
{
    bool is_held_up = false;
    spinlock_take(&member->ready.lock);
    for (struct link *link = member->aside.limits.last; link && !is_held_up; link = link->previous) {
        const struct context *creator = CONTAINER_OF(link, struct context, limit.link);
        is_held_up = creator->limit.is_of_creator && monitor_looks() - creator->created_at >= LOOKS_BEFORE_REPORTING &&
                     __atomic_load_n(&creator->created->scope, __ATOMIC_RELAXED) == SCOPE_BLOCKED &&
                     load_relaxed(&creator->created->state) == CONTEXT_WAITING &&
                     load_relaxed(&creator->state) == CONTEXT_WAITING;
    }
    spinlock_drop(&member->ready.lock);
    if (is_held_up && !options.quiet)
        SAY_ONCE(
            "a task has waited 2 s for a new one that is blocked in a call, since too many are under way; if that is "
            "as it should be, as in a server, set ULMT_TIED=relaxed");
    return is_held_up;
}

// If all tasks only wait, it may be for one that has not been created.
static void adjust_bounds(struct team *team, unsigned size, const struct census *census, bool computes)
{
    struct stall *stall = &team->stall;
    unsigned doublings = load_relaxed(&team->doublings);
    bool is_at_bound = load_relaxed(&team->is_at_bound), has_moved = census->completions != stall->completions;
    stall->looks = is_at_bound && !computes && !has_moved ? stall->looks + 1 : 0;
    bool doubles = stall->looks == LOOKS_UNTIL_STALLED;
    for (unsigned number = 0; is_at_bound && !doubles && number < size; number++)
        doubles = is_held_up_by_call(team->members[number]);
    if (doubles) {
        stall->looks = 0;
        atomic_store(&team->doublings, doublings + (doublings < MOST_DOUBLINGS));
    } else if (has_moved && doublings && !census->has_queued && census->aside <= (size_t)TASKS_PER_THREAD * size) {
        store_relaxed(&team->doublings, 0);
    }
    // A creator that has too many children says so again every few milliseconds.
    if (is_at_bound && (doubles || has_moved)) {
        atomic_store(&team->is_at_bound, false);
        if (visit_creators(team, size, doubles))
            atomic_store(&team->is_at_bound, true);
    }
}

static void explain_lack_of_stacks(struct team *team, const struct census *census)
{
    bool is_stuck = census->has_queued && census->starts == team->stall.starts && census->aside &&
                    census->completions == team->stall.completions && stacks_mapped() >= stacks_allowed();
    team->stall.looks_without_stack = is_stuck ? team->stall.looks_without_stack + 1 : 0;
    if (team->stall.looks_without_stack == LOOKS_BEFORE_REPORTING && !options.quiet)
        SAY_ONCE(
            "%zu suspended tasks have all the stacks that libulmt allows itself, so no other starts until one ends",
            census->aside);
}

void stall_look_at(struct team *team, unsigned size)
{
    struct census census = take_census(team, size);
    bool wants_member = census.has_claim_waiters || team->stall.wants_member;
    bool needs_samples = wants_member || load_relaxed(&team->is_at_bound);
    bool computes = !needs_samples || anything_computes(team, size); // before anyone is woken
    // On libgomp a waiter has a thread, and so can always run the tasks that it waits for.
    if (census.aside && census.has_queued && census.starts == team->stall.starts)
        wake_waiters_of_queued(team, false);
    for (unsigned number = 0; wants_member && number < size; number++)
        release_from_blocked_keepers(team->members[number]);
    adjust_bounds(team, size, &census, computes);
    explain_lack_of_stacks(team, &census);
    team->stall.starts = census.starts;
    team->stall.completions = census.completions;
}
