// The life of a team on micro-threads. Its records and stacks stay together for the next region.
#include "base/memory.h"
#include "base/options.h"
#include "base/timing.h"
#include "sched/core/binding.h"
#include "sched/core/wait.h"
#include "sched/nested/first_member.h"
#include "sched/nested/history.h"
#include "sched/nested/invite.h"
#include "sched/nested/lend.h"
#include "sched/nested/nested.h"
#include "sched/nested/places.h"
#include "sched/nested/run_queue.h"
#include "sched/spare/monitor.h"
#include "sched/team/region.h"
#include "sched/team/team_size.h"

// The root's member on the thread that runs the opener, or else the one on which its team was opened.
static struct member *base_of(const struct member *opener)
{
    const struct microthread *borrower = opener->worker->borrower;
    if (borrower && borrower->offer->root_member)
        return borrower->offer->root_member;
    opener = lowest_member(opener);
    return opener->team->is_micro ? opener->team->nest.base : opener->principal;
}

// The first thread of a kept team cannot be switched out, so a kept team would keep urgent tasks from that thread.
static bool may_be_preempted(const struct member *opener)
{
    opener = lowest_member(opener);
    return libgomp.max_task_priority && load_relaxed(&opener->team->has_asked) && !opener->context->bound_tasks;
}

// What rules micro-threads out, other than the body; or MOVE_KINDS.
static enum move program_needs_threads(const struct member *opener)
{
    if (options.nested != NESTED_MICRO)
        return MOVE_NESTED_SETTING;
    if (options.preempt == PREEMPT_OFF) // without interrupts an owner could not get its thread back
        return MOVE_PREEMPT_SETTING;
    if (has_tool) // it takes a thread to be in one implicit task, until that opens a region or ends
        return MOVE_TOOL;
    if (league_is_present(league_of(opener)))
        return MOVE_LEAGUE;
    if (load_relaxed(&sched_facts.needs_kernel_threads))
        return MOVE_TARGET;
    if (load_relaxed(&sched_facts.sees_libgomps_teams))
        return MOVE_AFFINITY;
    if (load_relaxed(&sched_facts.bypasses_us))
        return MOVE_DEEPBIND;
    return opener->team->is_micro || opener->team->is_outermost ? MOVE_KINDS : MOVE_OUTER_TEAM;
}

static cause_id cause_of_kept_team(const struct member *opener, void (*body)(void *), bool body_needs_threads)
{
    if (program_needs_threads(opener) != MOVE_KINDS)
        return cause_of_move(program_needs_threads(opener), body, NO_CAUSE);
    enum refusal refusal = preempt_body_refusal(body);
    if (refusal == REFUSAL_LINK_ORDER)
        return cause_of_move(MOVE_LINK_ORDER, body, NO_CAUSE);
    enum move reason = refusal == REFUSAL_TLS ? MOVE_TLS : refusal == REFUSAL_HOST ? MOVE_HOST : MOVE_ALLOCATOR;
    if (refusal != NO_REFUSAL)
        return cause_of_move(reason, body, cause_detail(preempt_body_culprit(refusal, body)));
    if (body_needs_threads)
        return history_cause(body);
    return cause_of_move(preempt_body_is_opaque(body) ? MOVE_UNKNOWN_FRAME : MOVE_NO_LENDER, body, NO_CAUSE);
}

// Whether the threads of the opener's root could run further members.
static bool has_lenders(const struct member *opener)
{
    const struct member *base = base_of(opener);
    return (opener->worker->borrower || opener->worker == base->worker) && !opener->is_forked &&
           (likely(load_relaxed(&base->team->has_microthreads)) || monitor_watch_root(base->team));
}

bool nested_takes_region(struct member *opener, void (*body)(void *), unsigned size)
{
    if (likely(!opener->team->region.level))
        return false;
    if (opener->team->is_micro && size == 1)
        return true;
    enum history history = size > 1 ? history_of_body(body) : NEEDED_NOTHING;
    bool body_needs_threads = preempt_body_refusal(body) != NO_REFUSAL || history == NEEDED_OWN_THREADS ||
                              (history == NEEDED_THREADS && !may_be_preempted(opener));
    if (!body_needs_threads && program_needs_threads(opener) == MOVE_KINDS && !preempt_body_is_opaque(body) &&
        (size == 1 || has_lenders(opener)))
        return true;

    if (size > 1 && unlikely(tracing))
        trace_cause(opener->worker->recorder, EFFECT_NESTED_THREADS,
                    cause_of_kept_team(opener, body, body_needs_threads));
    if (size > 1 && body_needs_threads && options.nested == NESTED_MICRO)
        count_event(opener, COUNTER_NESTED_TLS);
    if (!opener->team->is_micro)
        return false;
    member_touch_thread(opener, false); // libgomp's state of a thread serves one member
    if (unlikely(places_exist()) && lowest_member(opener)->team->is_micro) {
        LIBGOMP(omp_get_place_num)(); // which moves a thread that libgomp has not met to the first place
        place_enter(opener->placement.place);
    }
    return false;
}

// The team's first task has appeared. The caller's own member is unfinished, so the region cannot end meanwhile.
static void summon(struct team *team)
{
    history_note(team, NEEDED_THREADS, MOVE_TASKS);
    for (unsigned number = 1; number < team->nest.size; number++) {
        struct microthread *micro = team->members[number]->microthread;
        if (atomic_exchange(&micro->phase, PHASE_SUMMONED) != PHASE_ENDED) {
            context_wake(&micro->context); // if it is parked
            continue;
        }
        atomic_fetch_add(&team->nest.unfinished, 1);
        microthread_summon(micro);
    }
    context_wake(team->members[0]->own_context);
    context_wake(team->nest.opener_context);
}

static bool equip(struct team *team, unsigned number)
{
    struct member *member = team->members[number];
    if (unlikely(!member->microthread)) {
        member->microthread = allocate_lasting(sizeof *member->microthread);
        member->microthread->team = team;
        member->microthread->number = number;
        member->own_context = &member->microthread->context;
    }
    return number == 0 || microthread_equip(member->microthread);
}

struct team *nested_open(unsigned *size, void (*body)(void *))
{
    // Any member may ask for the opener's thread number, too late to keep other tasks with that number from starting.
    if (unlikely(load_relaxed(&sched_facts.asks_for_ancestors)))
        bind_running_task_to_member(REFUSAL_THREAD_QUERY, "omp_get_ancestor_thread_num", NULL);
    struct member *opener = this_member();
    struct team *team = team_open_micro(*size, summon);
    struct nest *nest = &team->nest;
    for (nest->size = 0; nest->size < *size && equip(team, nest->size);)
        nest->size++;
    if (unlikely(nest->size < *size))
        SAY_ONCE("a nested team has %u members instead of %u: no more stacks can be mapped", nest->size, *size);
    *size = nest->size;
    nest->base = base_of(opener);
    nest->root = nest->base->team;
    nest->body = body;
    nest->depth = opener->team->is_micro ? opener->team->nest.depth + 1 : 1;
    nest->rank = rank_of_new_team(opener, nest);
    nest->opener_context = opener->context;
    nest->opener_task = opener->task;
    nest->allocator = default_allocator();
    store_relaxed(&nest->has_traits, false);

    return team;
}

void nested_launch(struct team *team, void (*run)(struct team *, unsigned))
{
    struct nest *nest = &team->nest;
    nest->run = run;
    store_relaxed(&nest->unfinished, nest->size - 1);
    if (nest->size == 1)
        return;
    if (unlikely(rank_is_gangs(nest->rank)))
        atomic_fetch_add(&nest->base->run_queue.open_gangs, 1);

    struct list waiting = {0}, elsewhere = {0};
    unsigned count = 0;
    bool needs_threads = history_of_body(nest->body) != NEEDED_NOTHING;
    if (!needs_threads)
        count_event(team->opener, COUNTER_NESTED_MICRO);
    else if (unlikely(tracing))
        trace_cause(team->opener->worker->recorder, EFFECT_NESTED_THREADS, history_cause(nest->body));
    struct float_modes modes = float_modes_now();
    for (unsigned number = 1; number < nest->size; number++) {
        struct microthread *micro = team->members[number]->microthread;
        micro->holds = 0;
        micro->allocator = nest->allocator;
        micro->is_answering = micro->is_invited = micro->is_reserved = false;
        micro->context.fiber.errno_address = NULL;
        store_relaxed(&micro->phase, PHASE_AT_WORK);
        fiber_set_modes(&micro->context.fiber, modes);
        int place = team->members[number]->placement.place;
        bool is_here = !needs_threads && (likely(place == NO_PLACE) || place == nest->base->placement.place);
        list_append(is_here ? &waiting : &elsewhere, &micro->link);
        count += is_here;
    }
    run_queue_launch(team, &waiting, count);

    // These start on threads of their own. Nobody lends one for another place.
    for (struct link *link = elsewhere.first, *next; unlikely(link); link = next) {
        next = link->next;
        struct microthread *micro = CONTAINER_OF(link, struct microthread, link);
        history_note(team, NEEDED_THREADS, MOVE_PLACES);
        micro->departure = DEPARTS_MOVED;
        microthread_settle(micro);
    }
}

static bool is_summoned(struct team *team)
{
    return atomic_load(&team->has_tasks) && !team->members[0]->has_closed;
}

static bool join_is_over(struct wait *wait)
{
    return !atomic_load(&wait->team->nest.unfinished) || is_summoned(wait->team);
}

void nested_close(struct team *team)
{
    struct nest *nest = &team->nest;
    // The opener waits as a task of its own team again, so its member runs that team's more urgent tasks.
    struct wait join = {.is_over = join_is_over, .team = team, .scope = SCOPE_NOTHING, .cause = STOP_REGION};
    for (exchange_allocator(nest->allocator); atomic_load(&nest->unfinished);) {
        struct member *opener = this_member();
        if (unlikely(opener->is_forked))
            end_stranded_child();
        if (unlikely(is_summoned(team))) {
            member_answer_summons(team, 0);
        } else if (!lend_to_own_team(opener, &join)) {
            trace_wait_over();
            wait_until(&join);
            if (unlikely(tracing))
                trace_task_stopped(this_worker()->recorder, trace_of(this_member()->task), STOP_INLINE);
        }
    }
    if (unlikely(rank_is_gangs(nest->rank)) && nest->size > 1) {
        atomic_fetch_sub(&nest->base->run_queue.open_gangs, 1);
        if (load_relaxed(&nest->base->run_queue.invited_rank)) // a later gang may have been waiting for this thread
            preempt_alarm(clock_now() + LIBRARY_EXIT_TIME);
    }
    if (unlikely(load_relaxed(&nest->has_moved))) {
        store_relaxed(&nest->has_moved, false);
        for (unsigned number = 1; number < nest->size; number++)
            microthread_release_thread(team->members[number]->microthread);
    }
    team->opener = this_member(); // it may have moved
    team_close(team);
}
