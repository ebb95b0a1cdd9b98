// Members on strands: taking up a thread, sleeping, and sharing a strand with the members of enclosing teams.
#include "preempt/preempt.h"
#include "sched/anchor.h"
#include "sched/binding.h"
#include "sched/interrupt.h"
#include "sched/nested.h"
#include "sched/nested_balance.h"
#include "sched/section.h"
#include "sched/worker.h"

enum { MOST_BODIES = 64 };

// How often an idle first member looks at the suspended contexts of the member whose strand it has.
#define OUTER_PERIOD (5 * MILLISECOND)

static _Atomic(void (*)(void *)) bodies_with_thread_state[MOST_BODIES];
static atomic_uint body_count;

// The running code goes on under another record, on the same stack.
static void move_to_record(struct context *to, const struct context *from)
{
    to->fiber = from->fiber;
    fiber_rename(&to->fiber);
}

// The first member has a context of its own, so that the opener's can be suspended as a task of the outer team.
struct context *nested_occupy(struct member *member, struct member *outer)
{
    struct host *host = member->worker->host;
    member->strand = host->current;
    if (load_relaxed(&member->host) != host)
        store_release(&member->host, host); // to root_host
    if (member->team->is_outermost) {
        store_relaxed(&host->root_member, member);
        store_relaxed(&host->root, member->team);
    }
    if (likely(!member->team->is_micro))
        return NULL;
    struct context *home = member->own_strand->home;
    home->gang_requests = 0;
    if (outer) {
        move_to_record(home, outer->context);
        member->outer_holds = preempt_holds_now();
        THREAD_LOCAL_WRITE(preempt_holds, 0);
        host_publish_rank(host, member);
    }
    return home;
}

void nested_vacate(struct member *member)
{
    struct host *host = member->worker->host;
    if (member->team->is_outermost) {
        store_relaxed(&host->root, NULL);
        store_relaxed(&host->root_member, NULL);
    }
    if (likely(!member->team->is_micro) || !member->outer)
        return;
    move_to_record(member->outer->context, member->home);
    // A lock that the region has taken or released stays so.
    THREAD_LOCAL_WRITE(preempt_holds, member->outer_holds + (preempt_holds_now() & HOLD_ANY));
    host_publish_rank(host, member->outer);
}

void nested_set_home_place(struct member *member, int place)
{
    struct host *host = member->worker->host;
    host->present_place = host->native.place = place;
    store_relaxed(&host->home_place, place);
}

void nested_enter_libgomp(struct member *opener)
{
    struct host *host = opener->worker->host;
    if (load_relaxed(&host->duties))
        nested_call_for_hosts(host); // for a region that a lodger may open: the summons would go to the new team
    opener->strand->pins++;
    host->libgomp_regions++;
    if (opener->strand != &host->native && opener->team->is_micro)
        host->borrower = opener->strand;
}

void nested_leave_libgomp(struct member *opener)
{
    opener->strand->pins--;
    opener->worker->host->libgomp_regions--;
    if (opener->team->is_micro)
        opener->worker->host->borrower = NULL;
}

bool nested_body_needs_threads(void (*body)(void *))
{
    unsigned count = load_relaxed(&body_count);
    for (unsigned i = 0; i < count && i < MOST_BODIES; i++)
        if (load_relaxed(&bodies_with_thread_state[i]) == body)
            return true;
    return count > MOST_BODIES;
}

static struct member *outer_on_strand(const struct member *member)
{
    return member->team->is_micro ? member->outer : NULL;
}

static void trace_change(struct member *from, struct member *to, bool is_from_running, bool is_to_running)
{
    if (is_from_running)
        trace_task_stopped(from->worker->recorder, trace_of(from->task), STOP_INLINE);
    if (is_to_running)
        trace_task_resumed(to->worker->recorder, trace_of(to->task));
}

// For a moment the thread is the outer member again, with this member's stack standing for the opener's. If that is
// suspended, this member stops with it.
static void act_as_outer(struct member *member, void (*action)(struct member *outer))
{
    struct member *outer = member->outer;
    struct host *host = member->worker->host;
    bool is_running = !load_relaxed(&member->is_idle);
    int32_t holds = preempt_holds_now() & HOLD_ANY;
    if (unlikely(tracing))
        trace_change(member, outer, is_running, true);
    move_to_record(outer->context, member->context);
    THREAD_LOCAL_WRITE(preempt_holds, member->outer_holds);
    THREAD_LOCAL_WRITE(running_member, outer);
    host_publish_rank(host, outer);

    action(outer);

    member->outer_holds = preempt_holds_now();
    THREAD_LOCAL_WRITE(preempt_holds, holds);
    THREAD_LOCAL_WRITE(running_member, member);
    move_to_record(member->context, outer->context);
    host_publish_rank(host, member);
    if (unlikely(tracing))
        trace_change(outer, member, true, is_running);
    sections_resume(member);
}

static void bind_with_openers(struct member *member);

// The first member's thread is its opener's, so what it keeps there must be safe from the outer team's other tasks.
static void bind_openers(struct member *member)
{
    for (const struct member *outer = outer_on_strand(member); outer; outer = outer_on_strand(outer))
        if (!(task_flags(outer->task) & (TASK_BOUND | TASK_TRUSTED))) {
            if (!preempt_caller_is_in_handler())
                act_as_outer(member, bind_with_openers);
            return;
        }
}

static void bind_with_openers(struct member *member)
{
    bind_running_task_to_member(REFUSAL_THREAD_QUERY);
    bind_openers(member);
}

bool strand_has_lock_set_aside(const struct member *member)
{
    for (; member; member = outer_on_strand(member))
        if (anchor_holds_lock(member) || (outer_on_strand(member) && (member->outer_holds & HOLD_ANY)))
            return true;
    return false;
}

static void remember_body(void (*body)(void *))
{
    unsigned slot = nested_body_needs_threads(body) ? MOST_BODIES : atomic_fetch_add(&body_count, 1);
    if (slot < MOST_BODIES)
        store_relaxed(&bodies_with_thread_state[slot], body);
}

// Later regions with these bodies get kernel threads.
void nested_note_thread_use(struct member *member)
{
    for (const struct member *inner = member; inner->team->is_micro; inner = inner->team->opener)
        if (inner->team_size > 1)
            remember_body(inner->implicit.body);
    bind_openers(member);
    nested_move_to_own_thread(member);
}

void nested_move_to_own_thread(struct member *member)
{
    struct host *host = member->worker->host;
    struct strand *strand = member->strand;
    if (strand == &host->native || strand->pins)
        return;
    bool holds_lock = (preempt_holds_now() & HOLD_ANY) || strand_has_lock_set_aside(member);
    if ((holds_lock && strand->took_thread_lock) || preempt_caller_refusal() != NO_REFUSAL)
        return;
    nested_call_for_hosts(host); // for a region that it may open: its new thread could not summon them
    strand->pins |= PINNED_FOR_GOOD;
    strand_give_way(host, strand_successor(host), PARTING_MOVED);
}

bool nested_outer_is_wanted(struct member *member)
{
    for (member = outer_on_strand(member); member; member = outer_on_strand(member))
        if (member_wants_interrupt(member))
            return true;
    return false;
}

void nested_serve_outer(struct member *member)
{
    if (!nested_outer_is_wanted(member) || anchor_holds_lock(member))
        return;
    if (preempt_holds_now() & HOLD_ANY)
        preempt_defer();
    else
        act_as_outer(member, member_serve_interrupt);
}

bool member_sleep_until(struct member *member, uint64_t deadline)
{
    if (!load_relaxed(&member->worker->host->duties) || load_relaxed(&member->ready.suspended) ||
        (preempt_holds_now() & HOLD_ANY) || preempt_caller_refusal() != NO_REFUSAL)
        return false;
    while (clock_now() < deadline)
        member_park(member, deadline);
    return true;
}

void member_park(struct member *member, uint64_t deadline)
{
    for (struct member *outer = outer_on_strand(member); outer; outer = outer_on_strand(outer))
        if (load_relaxed(&outer->ready.suspended))
            deadline = earlier_of(deadline, clock_now() + OUTER_PERIOD);
    strand_park(member->worker->host, deadline);
    nested_serve_outer(member);
}
