#include "sched/core/rescue.h"

#include "base/clock.h"
#include "base/options.h"
#include "preempt/preempt.h"
#include "sched/core/dispatch.h"
#include "sched/core/idle.h"
#include "sched/core/wait.h"
#include "sched/core/worker.h"
#include "sched/nested/blocking.h"
#include "sched/nested/nested.h"
#include "sched/task/lock.h"

#define SLICE (200 * MICROSECOND)
#define WAIT_FOR_SLICE (5 * MILLISECOND)
// A task under a lock is set aside, even for a guest, only when it seems to be waiting for that guest.
#define WAIT_FOR_SLICE_UNDER_LOCK SECOND
// A guest that holds a lock cannot leave without it, and its host may want that lock next.
#define WAIT_FOR_LEAVE_TO_LOCK (300 * MILLISECOND)
#define WAIT_FOR_GUEST_WITH_REGION (2 * SECOND)
#define WAIT_FOR_ADOPTION (100 * MILLISECOND)
// A context that has errno's address, or a lock, is moved only when the alternative is to hang.
#define WAIT_FOR_ADOPTION_IF_PINNED (3 * SECOND)

enum { PIN_WHILE_OFFERING = 2, SLICES_BEFORE_LEAVE_TO_LOCK = 8 };

void rescue_watch(struct member *member, int urgency)
{
    if (!member->worker->has_heartbeat) {
        member->worker->has_heartbeat = true;
        preempt_heartbeat(true);
    }
    uint64_t deadline = ready_next_urgent_deadline(member, urgency);
    if (deadline)
        preempt_alarm(deadline);
}

void rescue_stop_watching(struct worker *worker)
{
    worker->has_heartbeat = false;
    preempt_heartbeat(false);
}

void rescue_begin_slice(struct member *member, struct context *context)
{
    if (!anchor_allows_context(member, context)) {
        member_note(member, ATTEND_GUEST);
        THREAD_LOCAL_WRITE(locks_need_leave, true);
    } else if (!context->is_unbound) {
        return; // nothing could end its slice
    }
    member->slice_end = clock_now() + SLICE;
    preempt_alarm(member->slice_end);
}

void rescue_end_slice_now(struct member *member)
{
    member->slice_end = 0;
    member_take_notes(member, ATTEND_GUEST);
    THREAD_LOCAL_WRITE(locks_need_leave, false);
}

// The clock is read by those who look for stranded contexts, not for every context that becomes ready.
static uint64_t time_since(uint64_t *since, uint64_t now)
{
    if (!*since)
        *since = now;
    return now > *since ? now - *since : 0;
}

// The member of a nested region would not know that it is a guest, and could wait for its host's lock for ever.
static bool may_be_guest(const struct context *context, uint64_t waited)
{
    return context->is_unbound && (!context->open_regions || waited >= WAIT_FOR_GUEST_WITH_REGION);
}

static uint64_t rate_for_slice(const struct context_rating *rating, struct context *context)
{
    uint64_t waited = time_since(&context->ready_since, rating->now);
    time_since(&context->stuck_since, rating->now);
    if (anchor_allows_context(rating->taker, context))
        return waited >= WAIT_FOR_SLICE ? waited : 0;
    bool is_under_lock = anchor_holds_lock(rating->taker) && !atomic_load(&rating->taker->is_idle);
    return may_be_guest(context, waited) && waited >= (is_under_lock ? WAIT_FOR_SLICE_UNDER_LOCK : WAIT_FOR_SLICE)
               ? waited
               : 0;
}

static struct step take_for_slice(struct member *member,
                                  uint64_t (*rate)(const struct context_rating *, struct context *))
{
    if (!load_relaxed(&member->ready.count))
        return (struct step){0};
    struct context *context = ready_take_best(member, &(struct context_rating){rate, member, clock_now()});
    if (context)
        count_event(member, COUNTER_RESCUES);
    return (struct step){.context = context, .is_out_of_turn = true};
}

void rescue_while_running(struct member *member)
{
    if (!load_relaxed(&member->ready.count))
        return;
    suspension_begin(member, SCOPE_NOTHING, true);
    struct step step = take_for_slice(member, rate_for_slice);
    if (is_step(step))
        suspension_switch_ready(member, step, READY_FIRST, STOP_YIELD);
    else
        suspension_call_off(member);
}

static bool can_move(const struct context_rating *rating, struct context *context)
{
    // The acquire pairs with the release by whatever runs after the context on its old thread.
    return context->is_unbound && !load_acquire(&context->is_on_thread) && context->pins < PIN_WHILE_OFFERING &&
           anchor_allows_context(rating->taker, context) && !member_is_behind_gate(rating->taker);
}

static uint64_t rate_untied(const struct context_rating *rating, struct context *context)
{
    return context->is_migratable && can_move(rating, context) ? UINT64_MAX : 0;
}

static uint64_t rate_stranded(const struct context_rating *rating, struct context *context)
{
    uint64_t waited = time_since(&context->stuck_since, rating->now);
    uint64_t patience = context->pins || context->holds ? WAIT_FOR_ADOPTION_IF_PINNED : WAIT_FOR_ADOPTION;
    return waited >= patience && can_move(rating, context) ? waited : 0;
}

static struct context *adopt(struct member *member, struct member *owner, const struct context_rating *rating)
{
    struct context *context = ready_take_best(owner, rating);
    if (context)
        count_event(member, COUNTER_MIGRATIONS);
    return context;
}

struct context *adopt_untied(struct member *member)
{
    struct context *context = NULL;
    for (unsigned step = 1; !context && step < member->team_size && load_relaxed(&member->team->has_tasks); step++) {
        struct member *owner = member->team->members[(member->number + step) % member->team_size];
        if (load_relaxed(&owner->ready.migratable))
            context = adopt(member, owner, &(struct context_rating){rate_untied, member, 0});
    }
    return context;
}

struct step rescue_while_idle(struct member *member)
{
    struct step step = take_for_slice(member, rate_for_slice);
    if (is_step(step))
        return step;
    step = (struct step){0};
    for (unsigned next = 1; !step.context && next < member->team_size; next++) {
        struct member *owner = member->team->members[(member->number + next) % member->team_size];
        if (!load_relaxed(&owner->ready.suspended))
            continue;
        if (!atomic_load(&owner->is_idle) && ready_expire(owner))
            idle_wake(owner);
        if (load_relaxed(&owner->ready.count))
            step.context = adopt(member, owner, &(struct context_rating){rate_stranded, member, clock_now()});
    }
    return step;
}

static uint64_t rate_cut_short(const struct context_rating *rating, struct context *context)
{
    return context == rating->taker->cut_short && context->is_unbound ? UINT64_MAX : 0;
}

struct step rescue_go_on(struct member *member)
{
    // The guest may be spinning for any of these.
    struct step step = pick_step(member, 0, SEARCH_THOROUGH);
    if (!is_step(step))
        step = rescue_while_idle(member);
    if (!is_step(step))
        step = take_for_slice(member, rate_cut_short);
    member->cut_short = NULL;
    return step;
}

struct member *guest_leave(struct member *member)
{
    // It has made no progress worth the name, so it goes on counting towards adoption.
    member->context->keeps_stuck_time = true;
    suspension_begin(member, SCOPE_NOTHING, true);
    return suspension_switch_ready(member, (struct step){0}, READY_LAST, STOP_YIELD);
}

struct member *guest_start_task(struct member *member)
{
    struct task *task = member->task;
    if (task_refusal_from_start(task) == NO_REFUSAL)
        return member;
    // It has done nothing yet, and must not count as bound before its turn comes.
    task_add_flags(task, TASK_EXAMINED);
    while (member_attends(member, ATTEND_GUEST))
        member = guest_leave(member);
    task_remove_flags(task, TASK_EXAMINED);
    return member;
}

static bool guest_may_lock(struct member *member, bool is_openmp_lock)
{
    struct context *context = member->context;
    if (preempt_holds_now() & HOLD_LOCKS)
        return true;
    // A recursive lock would take the guest for its holder.
    if (!is_openmp_lock && anchor_holds_lock(member))
        return false;
    // A host that waits for news is probably waiting for just this.
    if (!is_openmp_lock && member->is_offered)
        return true;
    // Time alone also passes while the machine is busy with other things.
    return time_since(&context->stuck_since, clock_now()) >= WAIT_FOR_LEAVE_TO_LOCK &&
           context->stuck_slices >= SLICES_BEFORE_LEAVE_TO_LOCK;
}

void guest_wait_for_leave(bool is_openmp_lock)
{
    if (likely(!THREAD_LOCAL_READ(locks_need_leave)))
        return;
    struct member *member = this_member();
    // Inside libc or another library it cannot leave, and that library's lock is released before it can.
    while (member_attends(member, ATTEND_GUEST) && !guest_may_lock(member, is_openmp_lock) &&
           preempt_caller_refusal() == NO_REFUSAL)
        member = guest_leave(member);
}

bool blocking_would_strand(void)
{
    struct member *member = this_member();
    return member && member->task && !member->is_forked &&
           (load_relaxed(&member->ready.suspended) > 0 || load_relaxed(&member->worker->host->duties));
}

// Those that were ready when the offer began.
static uint64_t rate_for_offer(const struct context_rating *rating, struct context *context)
{
    time_since(&context->stuck_since, rating->now);
    uint64_t waited = time_since(&context->ready_since, rating->now);
    return may_be_guest(context, waited) || anchor_allows_context(rating->taker, context) ? waited + 1 : 0;
}

static bool offer_once(struct member *member, enum blocked_for reason)
{
    if (member->slice_end) {
        suspension_begin(member, SCOPE_NOTHING, true);
        suspension_switch_ready(member, (struct step){0}, READY_LAST, STOP_YIELD);
        return false;
    }
    suspension_begin(member, SCOPE_NOTHING, true);
    struct step step = take_for_slice(member, rate_for_offer);
    if (!is_step(step)) {
        suspension_call_off(member);
        return false;
    }
    member->is_offered = reason == BLOCKED_FOR_NEWS;
    suspension_switch_ready(member, step, READY_FIRST, STOP_YIELD);
    member->is_offered = false;
    return true;
}

void blocking_offer_thread(enum blocked_for reason)
{
    enum { MOST_TURNS = 8 };
    struct member *member = this_member();
    if (!member || !member->task || member->is_forked)
        return;
    if (load_relaxed(&member->worker->host->duties) && preempt_waiter_refusal() == NO_REFUSAL)
        slice_offer_thread(member->worker->host);
    ready_expire(member);
    int turns = load_relaxed(&member->ready.count);
    if (!turns || preempt_waiter_refusal() != NO_REFUSAL)
        return;
    struct context *context = member->context;
    context->pins += PIN_WHILE_OFFERING;
    for (int turn = 0; turn < turns && turn < MOST_TURNS && offer_once(member, reason); turn++)
        continue;
    context->pins -= PIN_WHILE_OFFERING;
}

static bool is_never_over(struct wait *wait)
{
    (void)wait;
    return false;
}

bool blocking_suspend_until(uint64_t deadline)
{
    struct member *member = this_member();
    if (!member || !member->task || member->is_forked)
        return false;
    if (context_refusal(member) != NO_REFUSAL)
        return member_sleep_until(member, deadline);
    if (preempt_caller_refusal() != NO_REFUSAL)
        return false;
    // Sleepers wake ahead of tasks that have not started, and enough of them could keep those waiting for ever.
    if (keeps_polling(member->context))
        yield_to_neglected(member);
    wait_until(&(struct wait){is_never_over, .deadline = deadline, .scope = SCOPE_NOTHING, .cause = STOP_SLEEP});
    return true;
}
