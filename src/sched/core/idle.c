#include "sched/core/idle.h"

#include "base/clock.h"
#include "base/topology.h"
#include "sched/core/announce.h"
#include "sched/core/aside.h"
#include "sched/core/hooks.h"
#include "sched/core/on_spare.h"
#include "sched/core/run.h"
#include "sched/core/wait.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"

// A listening sleeper is woken for a new task, a deaf one only for a context of its own.
enum sleep_state { AWAKE, LISTENING, DEAF };

enum { MOST_SPINS_PER_LOOK = 1024, SPINS_BEFORE_SUSPENDING = 1 << 16 };

static void trace_idle(struct member *member, bool is_idle)
{
    if (unlikely(tracing))
        (is_idle ? trace_idle_begin : trace_idle_end)(member->worker->recorder);
}

unsigned idle_spin_step(const struct member *member, struct spin *spin, unsigned wanted)
{
    if (member && unlikely(member->worker->borrower) && sched_hooks.wants_switch((struct member *)member, NULL, spin))
        spin->is_over = true;
    spin->is_for_tasks = member && load_relaxed(&member->team->has_tasks);
    return spin_step(spin, wanted);
}

static bool spin_once_for(struct member *member, struct wait *wait)
{
    for (unsigned spins = idle_spin_step(member, &member->spin, PAUSES_PER_STEP); spins; spins--) {
        if (wait->is_over(wait))
            return true;
        cpu_relax();
    }
    return wait->deadline && clock_now() >= wait->deadline;
}

bool idle_spin_for(struct member *member, struct wait *wait)
{
    bool is_over = false, may_lend = false;
    for (unsigned spun = 0; !is_over && !member->spin.is_over && !work_in_sight(member); spun += PAUSES_PER_STEP) {
        // Not for long if tasks are set aside, since only an idle member takes them back from spares.
        if (spun >= SPINS_BEFORE_SUSPENDING && load_relaxed(&member->team->has_asked))
            break;
        if (unlikely(load_relaxed(&member->team->has_microthreads))) {
            store_relaxed(&member->run_queue.is_spinning, may_lend = true);
            if (sched_hooks.wants_switch(member, wait, &member->spin))
                break;
        }
        is_over = spin_once_for(member, wait);
    }
    if (unlikely(may_lend))
        store_relaxed(&member->run_queue.is_spinning, false);
    return is_over;
}

void idle_wake(struct member *member)
{
    if (atomic_load(&member->sleep_state) == AWAKE)
        return;
    unsigned state = atomic_exchange(&member->sleep_state, AWAKE);
    if (state == LISTENING)
        atomic_fetch_sub(&member->team->sleepers, 1);
    if (state != AWAKE)
        worker_wake(member->worker);
}

void idle_wake_one(struct team *team, unsigned first)
{
    unsigned size = load_relaxed(&team->size);
    for (unsigned step = 1; step <= size; step++) {
        struct member *member = team->members[(first + step) % size];
        unsigned expected = LISTENING;
        if (atomic_load(&member->sleep_state) == LISTENING &&
            atomic_compare_exchange_strong(&member->sleep_state, &expected, AWAKE)) {
            atomic_fetch_sub(&team->sleepers, 1);
            worker_wake(member->worker);
            return;
        }
    }
}

static uint64_t sleep_deadline(struct member *member, enum sleep_state state)
{
    uint64_t own = load_relaxed(&member->ready.next_deadline);
    return earlier_of(own ? own : NEVER, state == DEAF && !starts_no_task(member) ? clock_now() + DEAF_PERIOD : NEVER);
}

// The context on whose stack it idles can go on, but not here.
static bool is_in_the_way(struct member *member)
{
    const struct context *context = member->context;
    return context->base && __atomic_load_n(&context->is_listed, __ATOMIC_RELAXED) && context_is_movable(context) &&
           load_relaxed(&member->team->has_asked) && context_reserve_idle(member);
}

// A thread is lent from wait_until, so the context that waits there must run again.
static void wake_to_lend(struct member *member)
{
    if (likely(!load_relaxed(&member->team->has_microthreads)) || member->worker->borrower)
        return;
    struct context *context = member->context->base ? member->context : member->home;
    if (atomic_load(&context->state) == CONTEXT_WAITING &&
        sched_hooks.wants_switch(member, context->wait, &member->spin))
        context_wake(context);
}

static struct step look(struct member *member, enum search search)
{
    bool was_chosen = member_take_notes(member, ATTEND_INTERRUPT);
    struct step step = pick_step(member, 0, was_chosen ? SEARCH_THOROUGH : search);
    if (was_chosen && !is_step(step)) {
        pass_request_on(member);
        publish_vacancy(member);
    }
    // Only now, since pick_step may have ended that context's sleep.
    return !is_step(step) && is_in_the_way(member) ? (struct step){.context = member->idle} : step;
}

void idle_prepare_to_doze(struct member *member)
{
    atomic_store(&member->sleep_state, DEAF);
}

void idle_doze(struct member *member, uint64_t deadline)
{
    // Nobody else sees to the contexts that the members below a first member have suspended.
    for (const struct member *below = member_below(member); below; below = member_below(below))
        if (member_has_suspended(below))
            deadline = earlier_of(deadline, clock_now() + LOOK_PERIOD);
    preempt_rest(member->worker->target, true);
    bool is_interrupted = worker_sleep(member->worker, deadline);
    preempt_rest(member->worker->target, false);
    if (member_is_spare(member))
        return;
    // On libgomp the thread would have been in the task's call. Any handler ends a timed wait for a futex, and only one
    // without SA_RESTART ends another.
    if (unlikely(is_interrupted))
        ready_interrupt_sleeper(member, deadline != NEVER);
    if (member_below(member) && !member->worker->borrower)
        sched_hooks.nested_at_safe_point(member);
}

// It has found nothing that it may run.
static void leave_to_others(struct member *member)
{
    if (likely(!load_relaxed(&member->team->has_asked)))
        return;
    recall_from_spares(member);
    if (load_relaxed(&member->ready.count) || (load_relaxed(&member->aside.count) && tasks_in_sight(member)))
        monitor_keep_looking();
}

// Returns the step that made it stay awake, if any. `*was_woken` tells a wake-up from a timeout.
static struct step sleep_once(struct member *member, enum sleep_state state, bool *was_woken)
{
    atomic_store(&member->sleep_state, state);
    if (state == LISTENING)
        atomic_fetch_add(&member->team->sleepers, 1);
    struct step step = {0};
    // Whoever adds work after the first look sees the two writes above. But announce_plain has no fence, so what it has
    // queued just before may show only at a second.
    bool may_have_missed = state == LISTENING && atomic_load(&member->team->has_tasks);
    for (;; may_have_missed = false) {
        wake_to_lend(member);
        if (is_step(step = look(member, SEARCH_THOROUGH)))
            break;
        leave_to_others(member);
        uint64_t second_look = may_have_missed ? clock_now() + SECOND_LOOK : NEVER;
        idle_doze(member, earlier_of(sleep_deadline(member, state), second_look));
        if (!may_have_missed || atomic_load(&member->sleep_state) == AWAKE || clock_now() < second_look)
            break;
    }
    unsigned last = atomic_exchange(&member->sleep_state, AWAKE);
    if (last == LISTENING)
        atomic_fetch_sub(&member->team->sleepers, 1);
    *was_woken = last == AWAKE;
    return step;
}

static bool is_limited(const struct member *member)
{
    const struct context *context = member->context;
    bool needs_stack = context->base ? context->scope != SCOPE_BARRIER : context == member->idle;
    return member->pinned || member_has_limits(member) || (needs_stack && !member->worker->free_contexts);
}

// A wake-up stands for one task. A member that used it for something else, or could not use it, passes it on.
static void pass_wake_on(struct member *member)
{
    if (atomic_load(&member->team->sleepers) > 0 && tasks_in_sight(member))
        idle_wake_one(member->team, member->number);
}

static void watch_for_arrival(struct member *member, unsigned arrivals, uint64_t pauses)
{
    for (uint64_t spun = 0; spun < pauses && !member->spin.is_over; spun += PAUSES_PER_STEP) {
        for (unsigned spins = idle_spin_step(member, &member->spin, PAUSES_PER_STEP); spins; spins--) {
            if (load_relaxed(&member->ready.arrivals) != arrivals || member_attends(member, ATTEND_INTERRUPT))
                return;
            cpu_relax();
        }
    }
}

static struct step spin_for_step(struct member *member)
{
    uint64_t pause = PAUSES_PER_STEP;
    for (uint64_t spun = SPINS_BEFORE_SUSPENDING; !member->spin.is_over; spun += pause) {
        wake_to_lend(member);
        unsigned arrivals = load_relaxed(&member->ready.arrivals);
        if (work_in_sight(member) || member_attends(member, ATTEND_INTERRUPT)) {
            struct step step = look(member, pause < MOST_SPINS_PER_LOOK ? SEARCH_QUICK : SEARCH_THOROUGH);
            if (is_step(step))
                return step;
            // What it may not take is searched for under others' locks, so less and less often.
            if (is_limited(member))
                pause = pause < MOST_SPINS_PER_LOOK ? 2 * pause : SPINS_BEFORE_SUSPENDING / 8;
        }
        if (spun >= SPINS_BEFORE_SUSPENDING) {
            // Whatever the policy: only a thread that sleeps learns of the signal that should end a suspended call.
            if (member->spin.pauses >= SPINS_BEFORE_SUSPENDING && ready_has_sleepers(member))
                break;
            spun = 0;
            leave_to_others(member);
        }
        watch_for_arrival(member, arrivals, pause);
    }
    return (struct step){0};
}

static struct step sleep_for_step(struct member *member)
{
    enum sleep_state state = LISTENING;
    for (;;) {
        if (starts_no_task(member))
            state = DEAF;
        bool was_woken = false;
        struct step step = sleep_once(member, state, &was_woken);
        if (!is_step(step) && was_woken)
            step = look(member, SEARCH_THOROUGH);
        if (was_woken && state == LISTENING)
            pass_wake_on(member);
        if (is_step(step))
            return step;
        // Tasks that it may not take would otherwise wake it one by one.
        state = is_limited(member) && was_woken && tasks_in_sight(member) ? DEAF : LISTENING;
        if (was_woken && !is_limited(member)) {
            member->spin = spin_begin();
            if (is_step(step = spin_for_step(member)))
                return step;
        }
    }
}

// The discovery takes milliseconds, so it waits until stealing has proved common.
static void consider_topology(const struct member *member)
{
    enum { STEALS_BEFORE_DISCOVERY = 1 << 14 };
    if (member->steal_round > STEALS_BEFORE_DISCOVERY && member->team_size > 2 && sched_facts.processors > 2 &&
        !member->pinned && !load_relaxed(&member->aside.count))
        topology_discover();
}

// Its implicit task is at a barrier, and no task that it has run from there is under way.
static bool awaits_only_other_threads(const struct member *member)
{
    return member->gate && !member_is_behind_gate(member) && !member->pinned && !load_relaxed(&member->aside.count);
}

struct step idle_until_step(struct member *member)
{
    if (unlikely(member->is_forked) && awaits_only_other_threads(member))
        end_stranded_child();
    settle_owed_children(member);
    consider_topology(member);
    trace_idle(member, true);
    // Against the waker's arrival: it sees us idle and wakes us, or we see its context.
    atomic_store(&member->is_idle, true);
    publish_vacancy(member);
    struct step step = spin_for_step(member);
    if (!is_step(step))
        step = sleep_for_step(member);
    // A waker that still saw us idle sent no interrupt, so whoever runs next checks that it is not outranked.
    atomic_store(&member->is_idle, false);
    trace_idle(member, false);
    return step;
}
