// An owner lends its thread only at a wait that cannot end without the borrower: a barrier of the borrower's team or of
// one around it, the end of such a region, or a taskwait for the task that opened it. So a borrower that blocks where
// no wrapper sees it does not keep the owner from going on. At a lock or `ordered` it could, so those lend nothing.
//
// Meanwhile the owner starts no task. A more urgent one interrupts the borrower at once, and for any other the monitor
// does (rescue.c). Only a gang is lent a thread whose owner does not wait.
#include "sched/nested/lend.h"

#include "base/timing.h"
#include "sched/core/announce.h"
#include "sched/core/awaited.h"
#include "sched/core/binding.h"
#include "sched/core/dispatch.h"
#include "sched/core/interrupt.h"
#include "sched/core/pinned.h"
#include "sched/core/wait.h"
#include "sched/nested/first_member.h"
#include "sched/nested/history.h"
#include "sched/nested/run_queue.h"
#include "sched/task/lock.h"

#include <locale.h>

// Reading another thread's queue takes the line from that thread, so a thief does it late and seldom.
enum { PAUSES_BEFORE_STEALING = 128, STEPS_PER_THEFT = 8 };

// The root's member on the running member's thread; null if that is not a thread of a root.
static struct member *root_member_of(struct member *member)
{
    struct member *root_member = member->team->is_micro ? member->team->nest.base : member;
    return root_member->worker == member->worker && !member_is_spare(root_member) && !member->is_forked ? root_member
                                                                                                        : NULL;
}

static uint64_t rank_of_member(const struct member *member)
{
    return member->team->is_micro ? member->team->nest.rank : 0;
}

// Whether some micro-thread is to take this thread from the member. It only reads.
static bool is_invited_over(const struct member *root_member, const struct member *member)
{
    uint64_t invited = load_relaxed(&root_member->run_queue.invited_rank);
    if (likely(!invited) || !rank_is_gangs(invited))
        return invited;
    return invited > rank_of_member(member) && priority_of_rank(invited) >= load_relaxed(&root_member->runs);
}

static enum reach reach_of(const struct spin *spin)
{
    if (spin->is_over)
        return REACH_ALL;
    return spin->pauses < PAUSES_BEFORE_STEALING || ++this_worker()->spin_steps % STEPS_PER_THEFT ? REACH_OWN
                                                                                                  : REACH_AFTER_GRACE;
}

// A new thread of libgomp's would have the global locale.
static bool has_own_locale(void)
{
    return uselocale((locale_t)0) != LC_GLOBAL_LOCALE;
}

static struct offer offer_of(struct member *member, struct member *root_member, struct wait *wait)
{
    struct offer offer = {.root = root_member->team, .root_member = root_member, .owner = member, .wait = wait};
    offer.team = wait && (wait->scope != SCOPE_BARRIER || !member->pinned) ? wait->team : NULL;
    offer.rank = offer.team && offer.team->is_micro ? offer.team->nest.rank : rank_of_member(member);
    if (preempt_holds_now() & HOLD_ANY)
        offer.rank = UINT64_MAX;
    struct member *holder = NULL;
    if (wait && wait->scope == SCOPE_BARRIER && offer.team == offer.root && load_relaxed(&offer.root->ceiling))
        offer.least_priority = team_top_priority(root_member->team, root_member, &holder);
    return offer;
}

// Returns false if there was nobody to lend to.
static bool lend(const struct offer *offer, enum reach reach, enum departure *departure)
{
    struct microthread *micro = has_own_locale() ? NULL : run_queue_take(offer, reach);
    if (!micro)
        return false;
    if (unlikely(offer->wait && offer->wait->scope == SCOPE_LOCK)) // only for a gang
        lock_leave_queue(offer->wait);
    struct member *owner = offer->owner, *root_member = offer->root_member;
    // To its team such an owner now looks like a member that runs a task of the borrower's priority.
    bool is_interruptible = owner == root_member && (offer->takes_urgent || offer->team == offer->root);
    if (is_interruptible)
        publish_borrower(root_member, priority_of_rank(micro->team->nest.rank));
    if (unlikely(tracing) && owner && owner->task)
        trace_task_stopped(owner->worker->recorder, trace_of(owner->task), STOP_SLICE);

    microthread_run(micro, offer);

    *departure = micro->departure;
    store_relaxed(&root_member->run_queue.borrower, NULL);
    if (is_interruptible)
        (owner->task ? publish_running : publish_vacancy)(owner);
    microthread_settle(micro);
    return true;
}

static bool lend_at_wait(struct member *member, struct member *root_member, struct wait *wait, enum reach reach)
{
    struct offer offer = offer_of(member, root_member, wait);
    enum departure departure = DEPARTS_ENDED;
    if (!lend(&offer, reach, &departure))
        return false;
    // An interrupt for the owner has reached the borrower instead. At a barrier the owner looks for tasks anyway.
    if (unlikely(departure != DEPARTS_ENDED) &&
        !(member == root_member && wait->scope == SCOPE_BARRIER && work_in_sight(member)) &&
        (member_wants_interrupt(member) || outer_members_want_interrupt(member)))
        preempt_take_deferred();
    return true;
}

bool lend_to_own_team(struct member *opener, struct wait *join)
{
    struct member *root_member = opener->worker->borrower ? NULL : root_member_of(opener);
    return root_member && lend_at_wait(opener, root_member, join, REACH_OWN);
}

static bool is_recalled(const struct offer *offer)
{
    const struct run_queue *queue = offer->root_member ? &offer->root_member->run_queue : NULL;
    return queue && load_relaxed(&queue->recalled_borrowing) == load_relaxed(&queue->borrowings);
}

static bool owner_can_go_on(const struct offer *offer)
{
    return offer->wait && load_relaxed(&offer->root_member->run_queue.waits_for) &&
           (member_is_behind_gate(offer->owner) || offer->wait->is_over(offer->wait));
}

// For more urgent work. It only reads.
static bool owner_wants_thread(const struct offer *offer, const struct member *borrower)
{
    return offer->root_member &&
           (is_recalled(offer) || is_invited_over(offer->root_member, borrower) ||
            (offer->owner && (member_wants_interrupt(offer->owner) || outer_members_want_interrupt(offer->owner))));
}

static bool borrower_should_park(struct member *member, const struct wait *wait)
{
    const struct offer *offer = member->worker->borrower->offer;
    if (!wait || !wait->team)
        return is_recalled(offer);
    // The members of a gang keep their threads while they spin.
    bool others_are_ready =
        load_relaxed(&wait->team->nest.base->run_queue.count) && !member->worker->borrower->is_invited;
    return others_are_ready || load_relaxed(&member->team->has_tasks) || owner_can_go_on(offer) ||
           owner_wants_thread(offer, member);
}

bool lend_wants_switch(struct member *member, struct wait *wait, const struct spin *spin)
{
    if (member->worker->borrower)
        return borrower_should_park(member, wait);
    struct member *root_member = wait ? root_member_of(member) : NULL;
    enum reach reach = member == root_member ? reach_of(spin) : REACH_OWN;
    if (!root_member || (reach == REACH_OWN && !atomic_load(&root_member->run_queue.count)))
        return false;
    uint64_t invited = load_relaxed(&root_member->run_queue.invited_rank);
    struct offer offer = offer_of(member, root_member, wait);
    return (invited && !rank_is_gangs(invited)) || (run_queue_has_one_for(&offer, reach) && !has_own_locale());
}

bool lend_while_waiting(struct member *member, struct wait *wait)
{
    struct microthread *borrower = member->worker->borrower;
    if (borrower && wait->team && !atomic_load(&member->team->has_tasks)) {
        microthread_park(borrower, wait);
        return true;
    }
    if (borrower) {
        if (wait->team) // it is to run tasks
            member_touch_thread(member, false);
        else // it is to sleep
            own_thread_before(TOUCH_WAITING);
        return !member->worker->borrower;
    }
    struct member *root_member = root_member_of(member);
    if (root_member && lend_at_wait(member, root_member, wait, member->spin.is_over ? REACH_ALL : REACH_AFTER_GRACE))
        return true;
    if (root_member && unlikely(load_relaxed(&root_member->run_queue.invited_rank)))
        run_queue_decline(root_member);
    return false;
}

bool lend_at_dock(struct team *root, const struct dock *dock, unsigned number, const struct spin *spin, bool takes)
{
    struct offer offer = {.root = root, .root_member = root->members[number], .dock = dock, .team = root};
    enum departure departure = DEPARTS_ENDED;
    if (takes)
        return lend(&offer, spin->is_over ? REACH_ALL : REACH_AFTER_GRACE, &departure);
    return run_queue_has_one_for(&offer, reach_of(spin)) && !has_own_locale();
}

void lend_to_invited(struct member *member)
{
    struct offer offer = {.root = member->team, .root_member = member, .owner = member, .takes_urgent = true};
    enum departure departure = DEPARTS_ENDED;
    if (root_member_of(member) == member && !lend(&offer, REACH_OWN, &departure))
        run_queue_decline(member);
}

void lend_after_barrier(struct microthread *borrower)
{
    if (owner_can_go_on(borrower->offer))
        microthread_depart(borrower, DEPARTS_READY);
}

bool lend_wants_interrupt(struct member *member)
{
    const struct microthread *borrower = member->worker->borrower;
    if (borrower)
        return owner_wants_thread(borrower->offer, member);
    const struct member *root_member = root_member_of(member);
    return outer_members_want_interrupt(member) || (root_member && is_invited_over(root_member, member));
}

static void give_thread_back(struct microthread *borrower, struct member *member)
{
    bool must_move = is_recalled(borrower->offer);
    if (!must_move && (preempt_holds_now() & HOLD_ANY)) { // others would wait for its lock while it waits for a thread
        preempt_defer();
        return;
    }
    if (must_move && !borrower->is_invited)
        history_note(borrower->team, NEEDED_THREADS, MOVE_OVERSTAYED);
    count_event(member, COUNTER_MEMBER_SLICES);
    microthread_depart(borrower, must_move ? DEPARTS_MOVED : DEPARTS_READY);
}

static void serve_invitation(struct member *member, struct member *root_member)
{
    uint64_t invited = load_relaxed(&root_member->run_queue.invited_rank);
    if (preempt_holds_now() & HOLD_ANY) {
        preempt_defer();
    } else if (rank_is_gangs(invited)) {
        struct offer offer = offer_of(member, root_member, NULL);
        enum departure departure = DEPARTS_ENDED;
        count_event(member, COUNTER_MEMBER_SLICES);
        while (departure != DEPARTS_READY && is_invited_over(root_member, member) &&
               lend(&offer, REACH_OWN, &departure))
            continue;
        trace_wait_over();
    } else if (member == root_member &&
               priority_of_rank(invited) >
                   context_urgency(root_member->team, root_member->context, root_member->task) &&
               load_relaxed(&root_member->team->has_asked) &&
               aside_refusal(root_member, AT_SAFE_POINT, NULL) == NO_REFUSAL && context_reserve_idle(root_member)) {
        // As for an urgent task: what is set aside can go on elsewhere.
        count_event(member, COUNTER_MEMBER_SLICES);
        suspension_begin(root_member, SCOPE_URGENT, AT_SAFE_POINT);
        suspension_switch_ready(root_member, (struct step){.context = root_member->idle}, READY_FIRST, STOP_SLICE);
    } else {
        run_queue_decline(root_member);
    }
}

void lend_at_safe_point(struct member *member)
{
    struct microthread *borrower = member->worker->borrower;
    if (borrower) {
        if (owner_wants_thread(borrower->offer, member))
            give_thread_back(borrower, member);
        return;
    }
    struct member *root_member = root_member_of(member);
    if (root_member && is_invited_over(root_member, member) && !load_relaxed(&member->is_idle))
        serve_invitation(member, root_member);
    serve_outer_members(this_member());
}
