// Switching to a micro-thread is like a call: it always goes back to the code that ran it, which then settles it. So
// nobody can find it in a queue, or count it as ended, while its stack is in use.
#include "sched/nested/microthread.h"

#include "base/clock.h"
#include "sched/core/wait.h"
#include "sched/nested/history.h"
#include "sched/nested/places.h"
#include "sched/nested/run_queue.h"
#include "sched/spare/spare.h"
#include "sched/team/region.h"

#include <string.h>

enum order { ORDER_NONE, ORDER_ANSWER, ORDER_END };

static _Thread_local struct microthread *starting;

uintptr_t exchange_allocator(uintptr_t allocator)
{
    uintptr_t old = default_allocator();
    if (unlikely(old != allocator))
        LIBGOMP(omp_set_default_allocator)(allocator);
    return old;
}

NEVER_INLINE static struct microthread *being_started(void)
{
    return starting;
}

static void take_part_in_regions(void)
{
    for (struct microthread *micro = being_started();;) {
        if (micro->is_answering)
            member_answer_summons(micro->team, micro->number);
        else
            micro->team->nest.run(micro->team, micro->number);
        microthread_depart(micro, DEPARTS_ENDED);
    }
}

bool microthread_equip(struct microthread *micro)
{
    struct fiber *fiber = &micro->context.fiber;
    if (likely(fiber->stack.low && stack_is_current(&fiber->stack)))
        return true;
    if (fiber->stack.low)
        stack_unmap(&fiber->stack);
    if (!stack_map(&fiber->stack))
        return false;
    fiber_prepare(fiber, take_part_in_regions);
    return true;
}

static struct fiber *fiber_of(struct microthread *micro)
{
    return &(micro->member ? micro->member->context : &micro->context)->fiber;
}

void microthread_run(struct microthread *micro, const struct offer *offer)
{
    struct worker *worker = this_worker();
    struct member *owner = this_member();
    ASSERT(!worker->borrower);
    int32_t holds = preempt_holds_now();
    uintptr_t allocator = exchange_allocator(micro->allocator);
    // A library that uses AMX sets the shapes of its tiles in each member, and expects them after a barrier.
    bool has_tiles = registers_have_tiles();
    if (unlikely(has_tiles)) {
        registers_save_settings(&worker->registers);
        registers_load_settings(micro->member ? micro->registers : NULL);
    }
    worker_prepare_for_stacks(worker);
    for (struct member *member = micro->member; member; member = member->outer)
        member->worker = worker;
    micro->caller = &(owner ? owner->context : &worker->native)->fiber;
    micro->offer = offer;
    starting = micro;
    worker->borrower = offer ? micro : NULL;
    THREAD_LOCAL_WRITE(running_member, micro->member);
    THREAD_LOCAL_WRITE(preempt_holds, micro->holds);
    preempt_rest(worker->target, false);

    fiber_switch(micro->caller, fiber_of(micro));

    worker->borrower = NULL;
    THREAD_LOCAL_WRITE(running_member, owner);
    THREAD_LOCAL_WRITE(preempt_holds, holds);
    worker_note_rest(worker, owner);
    if (unlikely(has_tiles)) {
        if (micro->member)
            registers_save_settings(&micro->registers);
        registers_load_settings(worker->registers);
    }
    micro->allocator = exchange_allocator(allocator);
    sections_resume(owner);
}

void microthread_depart(struct microthread *micro, enum departure departure)
{
    struct member *member = micro->member = this_member();
    ASSERT(!member == (departure == DEPARTS_ENDED));
    micro->holds = preempt_holds_now() & HOLD_ANY;
    micro->departure = departure;
    if (unlikely(tracing) && member)
        trace_task_stopped(member->worker->recorder, trace_of(member->task), STOP_SLICE);
    fiber_switch(fiber_of(micro), micro->caller);
    if (departure != DEPARTS_ENDED) {
        trace_wait_over();
        sections_resume(member);
    }
}

void microthread_summon(struct microthread *micro)
{
    struct worker *own = micro->own_worker;
    store_relaxed(&micro->phase, PHASE_AT_WORK);
    if (!own) {
        run_queue_add(micro);
        return;
    }
    atomic_store(&own->order, ORDER_ANSWER);
    worker_wake(own);
}

void microthread_release_thread(struct microthread *micro)
{
    struct worker *own = micro->own_worker;
    if (!own)
        return;
    micro->own_worker = NULL;
    atomic_store(&own->order, ORDER_END);
    worker_wake(own);
}

static void end(struct microthread *micro)
{
    struct nest *nest = &micro->team->nest;
    struct context *opener = nest->opener_context; // the team may be another region's after the count
    micro->is_answering = true;
    // Against the summons: it finds us ended and makes us ready, or we find it.
    if (!atomic_compare_exchange_strong(&micro->phase, &(enum phase){PHASE_AT_WORK}, PHASE_ENDED) &&
        !micro->team->members[micro->number]->has_closed)
        microthread_summon(micro);
    else if (atomic_fetch_sub(&nest->unfinished, 1) == 1)
        context_wake(opener);
}

void microthread_settle(struct microthread *micro)
{
    int error = 0;
    if (likely(micro->departure == DEPARTS_ENDED))
        end(micro);
    else if (micro->departure == DEPARTS_PARKED)
        microthread_wake(micro);
    else if (micro->departure == DEPARTS_READY)
        run_queue_add(micro);
    else if ((error = microthread_give_thread(micro, false)))
        fatal("cannot start a thread for a member of a nested team: %s", strerror(error));
}

void microthread_park(struct microthread *micro, struct wait *wait)
{
    struct member *member = this_member();
    struct context *context = member->context;
    context->parked = micro;
    store_relaxed(&micro->wake_count, 2);
    // Against the waker, and the team's first task: they see us waiting, or we see what they have done.
    context_change_state(context, CONTEXT_RUNNING, CONTEXT_WAITING);
    if (wait->enlist)
        wait->enlist(wait, context);
    bool goes_on = wait->is_over(wait) || atomic_load(&member->team->has_tasks);
    if (!goes_on || !context_end_wait(context, CONTEXT_RUNNING)) {
        microthread_depart(micro, DEPARTS_PARKED);
        context_change_state(context, CONTEXT_READY, CONTEXT_RUNNING);
    }
    context->parked = NULL;
}

void microthread_wake(struct microthread *micro)
{
    if (atomic_fetch_sub(&micro->wake_count, 1) == 1)
        run_queue_add(micro);
}

struct traits traits_of_opener(const struct team *team)
{
    struct traits traits;
    traits_read_of(&traits, team->nest.base->worker->target);
    // Second, since a first member notes them before it changes any.
    if (atomic_load(&team->nest.has_traits))
        return team->members[0]->microthread->traits;
    const struct member *bottom = lowest_member(team->opener);
    return bottom->team->is_micro ? traits_of_opener(bottom->team) : traits; // a micro-thread has its own opener's
}

// The thread ends with the region, as on libgomp: until then its variables may be read, and tasks may need them.
static void *serve(void *record)
{
    struct microthread *micro = record;
    struct traits traits = traits_of_opener(micro->team);
    traits_impose(&traits);
    if (places_exist())
        place_enter(micro->team->members[micro->number]->placement.place);
    struct worker *worker = micro->own_worker = this_team_worker();
    store_relaxed(&micro->team->nest.has_moved, true);
    for (unsigned order = ORDER_ANSWER; order == ORDER_ANSWER;) {
        traits_unblock();
        microthread_run(micro, NULL);
        traits_retire();
        microthread_settle(micro);
        workers_count_resting(1);
        while (!(order = atomic_exchange(&worker->order, ORDER_NONE)))
            worker_sleep(worker, NEVER);
        workers_count_resting(-1);
    }
    return NULL;
}

static void *serve_for_monitor(void *record)
{
    spare_end_quick_wake_ups();
    return serve(record);
}

int microthread_give_thread(struct microthread *micro, bool is_monitor)
{
    return spare_start_thread(is_monitor ? serve_for_monitor : serve, micro);
}

void microthread_leave_thread(enum touch touch)
{
    struct microthread *micro = this_worker()->borrower;
    const struct member *member = this_member();
    if (!member || !preempt_caller_can_move() || (touch == TOUCH_BLOCKING && preempt_caller_is_system()) ||
        preempt_is_in_unannounced_child())
        return;
    enum history need = touch == TOUCH_ONCE      ? NEEDED_NOTHING
                        : touch == TOUCH_WAITING ? NEEDED_THREADS
                                                 : NEEDED_OWN_THREADS;
    enum move reason = touch == TOUCH_LASTING   ? MOVE_THREAD_STATE
                       : touch == TOUCH_WAITING ? MOVE_WAITING
                                                : MOVE_BLOCKING;
    history_note(micro->team, need, reason);
    history_note(member->team, need, reason);
    microthread_depart(micro, DEPARTS_MOVED);
}
