// A task that has been set aside may be what the task on its thread waits for: in getc, MPI_Recv, a spin lock or a
// library that nobody has heard of. The monitor does not ask why a member is stuck. Whatever has been ready for about
// 10 ms without a member taking it gets a spare thread; if it needs its own thread, the task there gets the spare.
// (Turned down: slices on the stuck thread, and wrappers that wait in pieces. Each covered some ways to be stuck, and
// shared the thread's number and state.)
//
// It also keeps the alarms of preempt/alarm.h, and sleeps while there is nothing to watch.
#include "sched/spare/monitor.h"

#include "base/fork_gate.h"
#include "preempt/signals.h"
#include "sched/core/announce.h"
#include "sched/core/aside.h"
#include "sched/core/hooks.h"
#include "sched/core/interrupt.h"
#include "sched/core/taker.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"
#include "sched/spare/spare.h"
#include "sched/spare/stall.h"

#include <string.h>

// The bodies of a task that needs a member, and of the one that has it.
struct hang {
    void (*waiter)(void *), (*occupant)(void *);
};

static struct spinlock starting;
static _Atomic(struct team *) watched_teams; // all that ever were
static atomic_bool is_dismissed;

static void note_if_hung(const struct member *member, const struct context *context, struct hang *hang)
{
    enum need need = load_acquire(&context->need);
    bool is_busy = !load_relaxed(&member->is_idle);
    bool is_buried = member->pinned && member->pinned->sequence > context->sequence;
    bool is_taken = load_relaxed(&member->aside.user) || is_buried || (need == NEEDS_THREAD && is_busy);
    bool is_under_team =
        context->is_listed && context->is_aside && !context_is_movable(context) && (is_busy || is_buried);
    if ((need && is_taken && monitor_looks() - context->needs_since >= LOOKS_BEFORE_REPORTING) ||
        (is_under_team && monitor_looks() - context->ready_look >= LOOKS_BEFORE_REPORTING))
        *hang = (struct hang){context->task->body, load_relaxed(&member->body)};
}

static bool waits_for_member(const struct context *context)
{
    return load_acquire(&context->need) && monitor_looks() - context->needs_since >= LOOKS_UNTIL_STRANDED;
}

static void say_hang(struct hang hang)
{
    static bool has_said;
    char waiter[200], occupant[200];
    if (!hang.waiter || !hang.occupant || has_said || options.quiet)
        return;
    has_said = true;
    say("%s was set aside, and has waited 2 s for a thread of its team, which %s has taken; if that is waiting for it, "
        "the program hangs: keep both tied and set ULMT_TIED=strict",
        symbol_name((const void *)hang.waiter, waiter, sizeof waiter),
        symbol_name((const void *)hang.occupant, occupant, sizeof occupant));
}

static void see_to_ready(struct member *member)
{
    struct hang hang = {0};
    struct context *stranded = NULL;
    bool wants_swap = false, wants_member = false, may_be_recalled = false;
    spinlock_take(&member->ready.lock);
    for (struct context *context = ready_after(member, NULL); context && !stranded;
         context = ready_after(member, context)) {
        if (spare_can_take(context))
            stranded = context;
        else if (context_needs_own_thread(context) && !atomic_load(&context->is_on_thread))
            wants_swap |= ready_is_stranded(context, swap_patience(member, context));
        note_if_hung(member, context, &hang);
        wants_member |= waits_for_member(context);
    }
    bool is_heavy = stranded && spare_must_be_heavy(stranded);
    store_relaxed(&member->aside.has_backlog, stranded != NULL);
    for (struct link *link = member->aside.spares.first; link; link = link->next) {
        const struct context *carried = CONTAINER_OF(link, struct member, spare_link)->carried;
        note_if_hung(member, carried, &hang);
        wants_member |= waits_for_member(carried);
        may_be_recalled |=
            !load_relaxed(&load_relaxed(&carried->spare)->is_recalled) && load_relaxed(&member->aside.user) != carried;
    }
    spinlock_drop(&member->ready.lock);
    // One that could run it may have gone to sleep while it could not.
    for (unsigned number = 0; wants_member && number < member->team_size; number++)
        idle_wake(member->team->members[number]);
    // A member recalls a task only as it goes to sleep, when the task may have held a lock. Each has its turn.
    if (may_be_recalled && atomic_load(&member->team->sleepers) > 0)
        idle_wake_one(member->team, monitor_looks());
    if (stranded)
        spare_send(member, is_heavy);
    if (wants_swap && !atomic_load(&member->is_idle))
        announce_swap(member);
    member->team->stall.wants_member |= wants_member;
    say_hang(hang);
}

// Returns whether there is still something to watch.
static bool look_at_member(struct member *member)
{
    bool is_busy = !atomic_load(&member->is_idle);
    if (is_busy && ready_expire(member))
        announce_context(member, (struct arrival){load_relaxed(&member->ready.top), .is_movable = true});
    bool has_ready = atomic_load(&member->ready.count) || atomic_load(&member->aside.spare_count);
    if (has_ready)
        see_to_ready(member);
    return has_ready || (is_busy && load_relaxed(&member->ready.next_deadline)) ||
           (atomic_load(&member->aside.count) && (is_busy || tasks_in_sight(member)));
}

static bool is_root(const struct team *team)
{
    return atomic_load(&team->has_microthreads) && team->is_outermost;
}

// The child of a fork must not find a member's lock taken.
static bool look(bool is_periodic)
{
    if (!fork_gate_enter())
        return true;
    bool has_work = false;
    for (struct team *team = atomic_load(&watched_teams); team; team = team->next_watched) {
        if (is_root(team))
            has_work |= sched_hooks.look_at_microthreads(team, is_periodic);
        if (!atomic_load(&team->has_asked))
            continue;
        unsigned size = atomic_load(&team->size);
        if (is_periodic) // first, or the members that are woken below would seem to be at work
            stall_look_at(team, size);
        team->stall.wants_member = false;
        for (unsigned number = 0; number < size; number++)
            has_work |= look_at_member(team->members[number]);
        has_work |= atomic_load(&team->is_at_bound) || load_relaxed(&team->doublings);
    }
    fork_gate_leave();
    return has_work;
}

// Returns when to come back.
static uint64_t look_if_due(void)
{
    static uint64_t next_look;
    static unsigned idle_looks;
    if (!atomic_load(&watch.is_on))
        return NEVER;
    uint64_t now = clock_now();
    bool is_periodic = now >= next_look;
    if (!atomic_exchange(&watch.is_wanted_now, false) && !is_periodic)
        return next_look;
    if (is_periodic) {
        next_look = now + LOOK_PERIOD;
        store_relaxed(&watch.looks, monitor_looks() + 1);
    }
    idle_looks = look(is_periodic) ? 0 : idle_looks + 1;
    if (idle_looks < LOOKS_BEFORE_SLEEPING)
        return next_look;
    idle_looks = 0;
    atomic_store(&watch.is_on, false); // against monitor_keep_looking
    if (!look(false))
        return NEVER;
    atomic_store(&watch.is_on, true);
    return next_look;
}

static bool some_region_needs_us(void)
{
    struct team *team = atomic_load(&watched_teams);
    while (team && !atomic_load(&team->has_asked) && !(is_root(team) && sched_hooks.look_at_microthreads(team, false)))
        team = team->next_watched;
    return team;
}

// Against an interruptible function that begins: it finds no keeper and starts one, or we find its thread at work.
static bool try_to_end(void)
{
    if (!atomic_exchange(&is_dismissed, false))
        return false;
    spinlock_take(&starting);
    alarms_set_kept(false);
    bool ends = !some_region_needs_us() && preempt_all_rest();
    if (ends)
        spares_dismiss();
    else
        alarms_set_kept(true);
    spinlock_drop(&starting);
    return ends;
}

static uint64_t work(void)
{
    return atomic_load(&is_dismissed) ? 0 : look_if_due();
}

static void *monitor(void *unused)
{
    spares_ask_for_quick_wake_ups();
    while (!try_to_end())
        alarms_keep_once(work);
    return unused;
}

// Under `starting`.
static bool start(void)
{
    if (alarms_are_kept())
        return true;
    atomic_store(&is_dismissed, false);
    int error = spare_start_thread(monitor, NULL);
    if (error)
        SAY_ONCE(
            "cannot start the monitor's thread (%s), so no task is set aside, and nested teams keep kernel threads",
            strerror(error));
    alarms_set_kept(!error);
    return !error;
}

bool monitor_start(void)
{
    atomic_thread_fence(memory_order_seq_cst); // against try_to_end
    if (likely(alarms_are_kept()))
        return true;
    spinlock_take(&starting);
    bool runs = start();
    spinlock_drop(&starting);
    return runs;
}

static bool must_stay_plain(void)
{
    const char *checker = preempt_stack_checker();
    if (checker && !options.quiet)
        SAY_ONCE("%s checks each thread's stack, so tasks stay there: none is preempted or set aside", checker);
    return checker;
}

// Sets the flag once the monitor runs and knows the team. False if it cannot be started.
static bool add_team(struct team *team, atomic_bool *flag)
{
    workers_follow_stack_limit();
    registers_prepare();
    spinlock_take(&starting);
    bool runs = start();
    if (runs && !team->is_watched) {
        team->is_watched = true;
        team->next_watched = load_relaxed(&watched_teams);
        atomic_store(&watched_teams, team);
    }
    if (runs)
        atomic_store(flag, true);
    spinlock_drop(&starting);
    return runs;
}

bool monitor_watch_root(struct team *root)
{
    return add_team(root, &root->has_microthreads);
}

void monitor_watch_team(struct team *team)
{
    if (load_relaxed(&team->has_asked) || must_stay_plain())
        return;
    if (!load_relaxed(&members_may_be_shared))
        store_relaxed(&members_may_be_shared, true);
    bool runs = add_team(team, &team->has_asked);
    // Those that wait may start more now, and so must listen for tasks.
    for (unsigned number = 0; runs && number < load_relaxed(&team->size); number++)
        idle_wake(team->members[number]);
}

void monitor_dismiss(void)
{
    atomic_store(&is_dismissed, true);
    alarms_wake_keeper(0);
}

// The regions of the parent's other threads never end here.
void monitor_after_fork(void)
{
    for (struct team *team = watched_teams; team; team = team->next_watched) {
        team->is_watched = false;
        store_relaxed(&team->has_microthreads, team->is_micro);
        team->nest.helpers = team->nest.idle_helpers = 0;
        for (unsigned number = 0; number < team->capacity; number++)
            memset(&team->members[number]->run_queue, 0, sizeof(struct run_queue));
    }
    watched_teams = NULL;
    spinlock_drop(&starting);
    spares_after_fork();
}
