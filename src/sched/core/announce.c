#include "sched/core/announce.h"

#include "base/clock.h"
#include "base/message.h"
#include "base/options.h"
#include "base/timing.h"
#include "preempt/preempt.h"
#include "sched/core/awaited.h"
#include "sched/core/blame.h"
#include "sched/core/pinned.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"
#include "sched/queue/shuffle.h"

#include <limits.h>

static void raise_to(atomic_int *bound, int value)
{
    int known = atomic_load(bound);
    while (known < value && !atomic_compare_exchange_weak(bound, &known, value))
        continue;
}

static void lower_to(atomic_int *bound, int value)
{
    int known = atomic_load(bound);
    while (known > value && !atomic_compare_exchange_weak(bound, &known, value))
        continue;
}

static void publish(struct member *member, int urgency, enum refusal refusal)
{
    if ((load_relaxed(&member->runs) == urgency && load_relaxed(&member->refuses) == (int)refusal) ||
        member_is_spare(member))
        return;
    store_release(&member->refuses, refusal); // with the member's worker, to those who interrupt it
    atomic_store(&member->runs, urgency);
    if (refusal != REFUSAL_IMPLICIT)
        lower_to(&member->team->floor, urgency);
}

void publish_running(struct member *member)
{
    struct task *bound = topmost_bound_task(member);
    if (bound && unlikely(tracing))
        store_relaxed(&member->bound_by, trace_of(bound)->bound_by);
    void (*body)(void *) = (bound ? bound : member->task)->body;
    if (load_relaxed(&member->body) != body)
        store_relaxed(&member->body, body);
    publish(member, context_urgency(member->team, member->context, member->task), bound ? bound->bound_by : NO_REFUSAL);
}

void publish_vacancy(struct member *member)
{
    // Under a pinned context it may be unable to run what it would be chosen for; it finds what it can run by itself.
    publish(member, RUNS_NOTHING, pinned_allows_few(member) ? REFUSAL_IMPLICIT : NO_REFUSAL);
}

void publish_borrower(struct member *member, int priority)
{
    publish(member, priority, NO_REFUSAL);
    if (load_relaxed(&member->team->has_asked) && member_is_outranked(member, priority)) {
        member_note(member, ATTEND_INTERRUPT);
        preempt_alarm(clock_now() + LIBRARY_EXIT_TIME);
    }
}

static int scan_tops(struct team *team, struct member *looker, struct member **holder)
{
    int top = atomic_load(&looker->queue.top);
    *holder = looker;
    for (unsigned number = 0; number < looker->team_size; number++) {
        int other = atomic_load(&team->members[number]->queue.top);
        if (other > top) {
            top = other;
            *holder = team->members[number];
        }
    }
    return top;
}

static void interrupt_below(struct team *team, const struct member *except, int urgency);

int team_top_priority(struct team *team, struct member *looker, struct member **holder)
{
    int ceiling = atomic_load(&team->ceiling);
    *holder = looker;
    if (load_relaxed(&looker->queue.top) >= ceiling)
        return ceiling;
    int top = scan_tops(team, looker, holder);
    if (top < ceiling && atomic_compare_exchange_strong(&team->ceiling, &ceiling, top)) {
        // A pusher that still saw the old ceiling has not raised it.
        int lowered_to = top;
        top = scan_tops(team, looker, holder);
        raise_to(&team->ceiling, top);
        if (top > lowered_to) // others may have trusted the ceiling meanwhile
            interrupt_below(team, looker, top);
    }
    return top;
}

// False if its thread is blocked. It then takes the interrupt when the call ends, which may be never.
static bool try_interrupt(struct member *victim, unsigned notes)
{
    member_note(victim, ATTEND_INTERRUPT | notes);
    worker_wake(victim->worker); // it may be asleep as the first member of a nested team
    if (atomic_load(&victim->is_idle)) {
        idle_wake(victim);
    } else if (victim != this_member()) {
        bool is_on_its_way = preempt_request(victim->worker->target);
        monitor_keep_looking(); // here, so that the victim need not wake it on the way to the urgent task
        return is_on_its_way || atomic_load(&victim->is_idle);
    } else if (load_relaxed(&victim->runs) != RUNS_NOTHING) {
        preempt_alarm(clock_now() + OWN_TASK_GRACE);
    }
    return true;
}

static void interrupt(struct member *victim, unsigned notes)
{
    try_interrupt(victim, notes);
}

void announce_swap(struct member *member)
{
    if (load_acquire(&member->refuses) == NO_REFUSAL)
        try_interrupt(member, ATTEND_SWAP);
}

struct survey {
    struct member *least, *least_bound;
    int least_urgency, floor;
};

// Starts after `first`, so that of equals the caller's own member comes last.
static struct survey survey_members(struct team *team, unsigned first, int urgency)
{
    struct survey survey = {.least_urgency = urgency, .floor = INT_MAX};
    unsigned size = load_relaxed(&team->size);
    for (unsigned step = 1; step <= size; step++) {
        struct member *member = team->members[(first + step) % size];
        int runs = atomic_load(&member->runs);
        int refuses = load_acquire(&member->refuses);
        if (refuses == NO_REFUSAL && runs < survey.least_urgency) {
            survey.least = member;
            survey.least_urgency = runs;
        } else if (refuses != NO_REFUSAL && runs < urgency && (!survey.least_bound || refuses != REFUSAL_IMPLICIT)) {
            survey.least_bound = member;
        }
        if (refuses != REFUSAL_IMPLICIT && runs < survey.floor)
            survey.floor = runs;
    }
    return survey;
}

static void find_victim(struct team *team, struct member *sender, int urgency)
{
    unsigned first = sender ? sender->number : 0;
    if (sender && load_relaxed(&sender->runs) == RUNS_NOTHING) {
        store_relaxed(&sender->runs, urgency); // it has just ended a task, and takes this one itself
        return;
    }
    struct survey survey = survey_members(team, first, urgency);
    // Raising what it runs claims the victim, so that the next urgent task goes to another.
    for (; survey.least; survey = survey_members(team, first, urgency)) {
        if (!atomic_compare_exchange_strong(&survey.least->runs, &survey.least_urgency, urgency))
            continue;
        if (try_interrupt(survey.least, ATTEND_FORWARD))
            return;
    }
    if (survey.least_bound)
        report_refusal(load_relaxed(&survey.least_bound->refuses), survey.least_bound);
    if (survey.floor > atomic_load(&team->floor)) {
        atomic_store(&team->floor, survey.floor);
        // A member that still saw the old floor has not lowered it.
        int floor = survey_members(team, first, urgency).floor;
        lower_to(&team->floor, floor);
        if (floor < survey.floor) // others may have trusted the floor meanwhile
            interrupt_below(team, NULL, atomic_load(&team->ceiling));
    }
}

void announce_task(struct team *team, struct member *member, struct task *task)
{
    if (load_relaxed(&team->donations))
        task->urgency = task_urgency_with_donations(team, task, false);
    int urgency = task->urgency;
    struct member *holder = member ? member->principal : team->members[0];
    struct member *sender = member && !member_is_spare(member) ? member : NULL; // a spare is outside the team too
    if (sender && !urgency) {
        announce_plain(sender, task);
        if (unlikely(options.shuffle))
            shuffle_plain(&sender->queue);
        return;
    }
    queue_push_locked(&holder->queue, task);
    if (urgency) {
        raise_to(&team->ceiling, urgency);
        if (urgency > atomic_load(&team->floor) && load_relaxed(&team->has_asked))
            find_victim(team, sender, urgency);
    }
    if (atomic_load(&team->sleepers) > 0)
        idle_wake_one(team, holder->number);
}

static bool is_interruptible_for(struct member *member, int urgency)
{
    return atomic_load(&member->runs) < urgency && load_acquire(&member->refuses) == NO_REFUSAL &&
           load_relaxed(&member->team->has_asked);
}

// For a context that its own member cannot resume now.
static void interrupt_least_urgent(struct member *owner, int urgency)
{
    struct member *victim = survey_members(owner->team, owner->number, urgency).least;
    if (victim && victim != owner)
        interrupt(victim, 0);
}

void announce_context(struct member *member, struct arrival arrival)
{
    bool is_coming = atomic_load(&member->is_idle);
    if (is_coming)
        idle_wake(member);
    else if (arrival.urgency > 0 && is_interruptible_for(member, arrival.urgency))
        is_coming = try_interrupt(member, 0);
    if ((is_coming && !arrival.needs_another) || !load_relaxed(&member->team->has_asked))
        return;
    if (arrival.is_movable && atomic_load(&member->team->sleepers) > 0)
        idle_wake_one(member->team, member->number);
    else if (arrival.is_movable && arrival.urgency > 0 && !this_member()) // a member would soon look for work itself
        interrupt_least_urgent(member, arrival.urgency);
    monitor_keep_looking();
}

void announce_donation(struct member *donor, int urgency)
{
    for (unsigned number = 0; number < donor->team_size; number++) {
        struct member *member = donor->team->members[number];
        if (!atomic_load(&member->ready.count))
            continue;
        member_note(member, ATTEND_DONATIONS);
        if (member != donor && is_interruptible_for(member, urgency))
            interrupt(member, 0);
    }
}

static void for_each_below(struct team *team, const struct member *except, int urgency,
                           void (*ask)(struct member *, unsigned notes))
{
    for (unsigned number = 0; urgency && number < load_relaxed(&team->size); number++) {
        struct member *other = team->members[number];
        // Those that are idle find it themselves.
        if (other != except && !atomic_load(&other->is_idle) && is_interruptible_for(other, urgency))
            ask(other, 0);
    }
}

static void interrupt_below(struct team *team, const struct member *except, int urgency)
{
    for_each_below(team, except, urgency, interrupt);
}

void announce_to_others(struct member *member)
{
    struct member *holder = NULL;
    int queued = team_top_priority(member->team, member, &holder), ready = load_relaxed(&member->ready.top);
    interrupt_below(member->team, member, ready > queued ? ready : queued);
}

static void interrupt_from_hook(struct member *victim, unsigned notes)
{
    member_note(victim, ATTEND_INTERRUPT | notes);
    preempt_request_from_hook(victim->worker->target);
}

void pass_request_on_from_hook(void)
{
    struct member *member = this_member(), *holder = NULL;
    // An explicit task keeps the team from ending meanwhile.
    if (member && member->task && !(task_flags(member->task) & TASK_IMPLICIT) &&
        member_take_notes(member, ATTEND_FORWARD))
        for_each_below(member->team, member, scan_tops(member->team, member, &holder), interrupt_from_hook);
}

// Unlike member_is_outranked, it only reads.
static bool has_more_urgent_work(struct member *member)
{
    struct member *holder = NULL;
    int urgency = member->task->urgency;
    return load_relaxed(&member->ready.top) > urgency || scan_tops(member->team, member, &holder) > urgency;
}

const void *outranked_body(void)
{
    for (struct member *member = this_member(); member && member->task; member = member_below(member))
        if (!member->context->bound_tasks && has_more_urgent_work(member))
            return member->task->body;
    return NULL;
}

static const char *remedy(enum refusal reason)
{
    switch (reason) {
    case REFUSAL_THREAD_QUERY:
    case REFUSAL_TLS:
        return "if its tasks keep nothing per thread, set ULMT_TRUST to the file name of its program or library";
    case REFUSAL_LINK_ORDER:
        return "start the program with `ulmt run`, or link it with -lulmt, ahead of -lc, -lpthread and -ldl";
    case REFUSAL_STRICT:
        return "ULMT_TIED=auto, the default, would allow it";
    case REFUSAL_ALLOCATOR:
        return "load the allocator as a shared library instead";
    case REFUSAL_REDUCTION:
        return "no setting allows it, since the compiler keeps the accumulators per thread";
    default:
        return NULL;
    }
}

void report_refusal(enum refusal reason, const struct member *member)
{
    static atomic_bool has_explained;
    if (reason == NO_REFUSAL || options.preempt == PREEMPT_OFF)
        return;
    void (*body)(void *) = load_relaxed(&member->body);
    if (tracing)
        blame_refusal(member, reason);
    if (options.quiet || !body || !remedy(reason) || load_relaxed(&has_explained) ||
        atomic_exchange(&has_explained, true))
        return;
    char name[256];
    symbol_name((const void *)body, name, sizeof name);
    const char *object = reason == REFUSAL_TLS && preempt_body_refusal(body) == reason ? preempt_tls_user() : NULL;
    if (object)
        say("an urgent task waits for %s, which is not preempted because it may use the thread-local storage of %s; if "
            "tasks keep nothing there, set ULMT_TRUST=%s",
            name, object, object);
    else
        say("an urgent task waits for %s, which is not preempted because %s; %s", name, refusal_text(reason),
            remedy(reason));
}
