#include "sched/team/region.h"

#include "base/timing.h"
#include "sched/core/binding.h"
#include "sched/core/claim.h"
#include "sched/core/hooks.h"
#include "sched/core/run.h"
#include "sched/task/depend.h"
#include "sched/team/barrier.h"
#include "sched/team/team_pool.h"
#include "sched/team/workshare.h"

#include <string.h>

static struct task_trace *opener_trace(const struct team *team)
{
    return team->opener ? trace_of(team->opener->task) : NULL;
}

static void set_kind(struct team *team, bool is_micro, bool is_outermost)
{
    if (likely(team->is_micro == is_micro && team->is_outermost == is_outermost))
        return;
    team->is_micro = is_micro;
    team->is_outermost = is_outermost;
    store_relaxed(&team->has_microthreads, is_micro);
}

static struct team *open_team(unsigned capacity, void (*summon)(struct team *), bool is_micro)
{
    struct worker *worker = this_team_worker();
    struct member *opener = this_member();
    struct team *team = team_pool_take(worker, capacity);
    set_kind(team, is_micro, !opener || opener == worker->initial);
    if (team->summon != summon)
        team->summon = summon;
    if (team->opener != opener)
        team->opener = opener;
    if (opener)
        settle_owed_children(opener);
    if (unlikely(tracing))
        trace_region_began(worker->recorder, &team->trace, opener_trace(team));
    return team;
}

struct team *team_open(unsigned capacity, void (*summon)(struct team *))
{
    bind_running_task(REFUSAL_RUNTIME);
    return open_team(capacity, summon, false);
}

struct team *team_open_micro(unsigned capacity, void (*summon)(struct team *))
{
    return open_team(capacity, summon, true);
}

void team_close(struct team *team)
{
    struct worker *worker = this_worker();
    workshare_team_reset(&team->workshare);
    if (load_relaxed(&team->cancelled)) {
        memset(team->barrier, 0, barrier_node_count(team->capacity) * sizeof(struct barrier_node));
        store_relaxed(&team->cancelled, false);
    }
    if (load_relaxed(&team->has_tasks))
        store_relaxed(&team->has_tasks, false);
    if (unlikely(load_relaxed(&team->has_asked))) {
        store_relaxed(&team->has_asked, false);
        store_relaxed(&team->is_at_bound, false);
        store_relaxed(&team->doublings, 0);
    }
    if (unlikely(tracing))
        trace_region_ended(worker->recorder, &team->trace, opener_trace(team));
    if (unlikely(has_tool))
        tool_region_ended(&team->tool);
    team_pool_put(worker, team);
}

// The member takes over the thread, and the stack that it is on.
static void occupy(struct member *member, struct worker *worker)
{
    struct member *outer = this_member();
    member->worker = worker;
    if (unlikely(!load_relaxed(&member->has_entered)))
        store_release(&member->has_entered, true); // with `worker`, to the monitor
    struct context *context = outer ? outer->context : &worker->native;
    // A first member has a context of its own, so that the opener's can be suspended as a task of the outer team.
    if (unlikely(member->team->is_micro)) {
        if (outer) {
            context_take_over_stack(member->own_context, context);
            member->outer_holds = preempt_holds_now();
            THREAD_LOCAL_WRITE(preempt_holds, 0);
        }
        context = member->own_context;
        context->gang_requests = 0;
    }
    member->outer = outer;
    member->outer_base = context->base;
    member->outer_bound_tasks = context->bound_tasks;
    member->home = member->context = member->implicit.context = context;
    member->task = context->base = &member->implicit;
    context->bound_tasks = 1;
    store_relaxed(&context->member, member);
    store_relaxed(&context->is_on_thread, true);
    worker_note_rest(worker, member);
    THREAD_LOCAL_WRITE(running_member, member);
}

static void vacate(struct member *member)
{
    struct context *context = member->home;
    if (unlikely(member_below(member))) {
        context_take_over_stack(member->outer->context, context);
        // A lock that the region has taken stays so, and its release gives back any claim.
        int32_t holds = member->outer_holds + (preempt_holds_now() & HOLD_ANY);
        THREAD_LOCAL_WRITE(preempt_holds, holds ? holds | HOLD_DEFERRED : 0);
    }
    claim_end_task(member);
    context->base = member->outer_base;
    context->bound_tasks = member->outer_bound_tasks;
    store_relaxed(&context->member, member->outer);
    THREAD_LOCAL_WRITE(running_member, member->outer);
    worker_note_rest(member->worker, member->outer);
    sections_resume(member->outer);
}

static struct member *enter(struct team *team, unsigned number, unsigned size, const struct settings *settings)
{
    ASSERT(size <= team->capacity);
    struct member *member = team->members[number];
    if (load_relaxed(&team->size) != size)
        store_relaxed(&team->size, size);
    member->team_size = size;
    member->has_closed = member->has_touched_thread = member->is_forked = false;
    member->unasked = TASK_UNTIED;
    store_relaxed(&member->attention, ATTEND_FIRST_TASK | region_attention());
    workshare_member_reset(&member->workshare);
    struct task *implicit = &member->implicit;
    implicit->settings = settings;
    implicit->group = NULL;
    implicit->priority = implicit->urgency = 0;
    implicit->bound_by = REFUSAL_IMPLICIT;
    store_relaxed(&implicit->flags, TASK_IMPLICIT | TASK_BOUND | TASK_EXAMINED);
    task_begin(member, implicit, NULL);
    occupy(member, this_team_worker());
    if (unlikely(tracing))
        trace_thread_joined(member->worker->recorder, team->is_outermost || team->is_initial, number);
    return member;
}

struct member *member_enter(struct team *team, unsigned number, unsigned size, const struct settings *settings,
                            void (*body)(void *))
{
    struct member *member = enter(team, number, size, settings);
    member->implicit.body = body;
    // A gang has asked for this thread before it was here to be interrupted.
    if (unlikely(load_relaxed(&team->has_microthreads)) && load_relaxed(&member->run_queue.invited_rank))
        preempt_alarm(clock_now() + LIBRARY_EXIT_TIME);
    if (unlikely(tracing))
        trace_implicit_began(member->worker->recorder, &member->implicit_trace, &team->trace, body);
    return member;
}

struct member *member_initial(const struct settings *settings)
{
    struct worker *worker = this_team_worker();
    if (!worker->initial) {
        struct team *team = team_pool_take(worker, 1);
        set_kind(team, false, false);
        team->is_initial = true;
        team->summon = NULL;
        team->opener = NULL;
        worker->initial = enter(team, 0, 1, settings);
        worker_note_rest(worker, worker->initial);
        member_take_notes(worker->initial, ATTEND_FIRST_TASK);
        memset(&worker->initial->implicit_trace, 0, sizeof(struct task_trace));
    }
    return worker->initial;
}

static void close_and_vacate(struct member *member, bool needs_barrier)
{
    if (needs_barrier)
        barrier_close(member);
    member->has_closed = needs_barrier;
    if (task_flags(&member->implicit) & TASK_HAS_TABLE)
        dependences_free(member->worker, &member->implicit);
    if (unlikely(tracing))
        trace_member_left(member->worker->recorder, &member->implicit_trace, &member->team->trace);
    if (unlikely(has_tool))
        tool_implicit_ended();
    vacate(member);
}

void member_finish(struct member *member)
{
    if (unlikely(tracing))
        trace_implicit_ended(member->worker->recorder, &member->implicit_trace);
    // A tool is told of the closing barrier, and a summons would come after the implicit task's end.
    close_and_vacate(member, !member->team->summon || has_tool || atomic_load(&member->team->has_tasks));
}

void member_answer_summons(struct team *team, unsigned number)
{
    struct member *member = team->members[number];
    if (member->has_closed)
        return;
    occupy(member, this_team_worker());
    close_and_vacate(member, true);
}
