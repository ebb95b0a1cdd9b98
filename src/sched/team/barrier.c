#include "sched/team/barrier.h"

#include "sched/core/dispatch.h"
#include "sched/core/hooks.h"
#include "sched/core/wait.h"
#include "sched/core/worker.h"
#include "sched/task/join.h"
#include "sched/team/workshare.h"

struct barrier_wait {
    struct wait wait;
    struct barrier_node *node;
    atomic_bool *cancelled; // null if cancellation does not end it
    uint32_t generation;
    unsigned slot;
};

static uint32_t generation_of(uint64_t state)
{
    return (uint32_t)(state >> 32);
}

static bool is_released(const struct barrier_wait *waiting)
{
    return generation_of(atomic_load(&waiting->node->state)) != waiting->generation;
}

static bool is_over(struct wait *wait)
{
    struct barrier_wait *waiting = (struct barrier_wait *)wait;
    return is_released(waiting) || (waiting->cancelled && atomic_load(waiting->cancelled));
}

static void enlist(struct wait *wait, struct context *context)
{
    struct barrier_wait *waiting = (struct barrier_wait *)wait;
    atomic_store(&waiting->node->waiters[waiting->slot], context);
    atomic_store(&waiting->node->has_sleepers, true);
}

static void release(struct barrier_node *node, uint32_t generation)
{
    // Against a waiter's enlisting and its last look at the state.
    atomic_store(&node->state, (uint64_t)(generation + 1) << 32);
    if (!atomic_load(&node->has_sleepers))
        return;
    atomic_store(&node->has_sleepers, false);
    for (unsigned slot = 0; slot < BARRIER_FAN; slot++) {
        struct context *waiter = atomic_exchange(&node->waiters[slot], NULL);
        if (waiter)
            context_wake(waiter);
    }
}

static unsigned nodes_for(unsigned width)
{
    return (width + BARRIER_FAN - 1) / BARRIER_FAN;
}

size_t barrier_node_count(unsigned members)
{
    size_t count = 1;
    for (unsigned width = nodes_for(members); width > 1; width = nodes_for(width))
        count += width;
    return count;
}

// The last to arrive at a node goes on to the next level, and releases the node on its way back. `level` holds the
// nodes for `width` arrivals, unless they fit in the root. Returns false if it was cancelled.
static bool arrive(struct barrier_node *root, struct barrier_node *level, unsigned width, unsigned place,
                   atomic_bool *cancelled)
{
    unsigned index = place / BARRIER_FAN;
    struct barrier_node *node = width <= BARRIER_FAN ? root : &level[index];
    unsigned others = (width - index * BARRIER_FAN < BARRIER_FAN ? width - index * BARRIER_FAN : BARRIER_FAN) - 1;
    uint64_t state = atomic_load(&node->state);
    if ((uint32_t)state != others)
        state = atomic_fetch_add(&node->state, 1);
    if ((uint32_t)state != others) {
        struct wait wait = {is_over, enlist, .team = this_member()->team, .scope = SCOPE_BARRIER,
                            .cause = STOP_BARRIER};
        struct barrier_wait waiting = {wait, node, cancelled, generation_of(state), place % BARRIER_FAN};
        wait_until(&waiting.wait);
        return !cancelled || is_released(&waiting);
    }
    if (node != root && !arrive(root, level + nodes_for(width), nodes_for(width), index, cancelled))
        return false;
    release(node, generation_of(state));
    return true;
}

// A member arrives once its own descendants are done, so when all have arrived the team has no task left.
static bool pass(struct member *member, struct barrier_node *nodes, atomic_bool *cancelled)
{
    if (task_has_descendants(member->task))
        task_drain(member);
    if (unlikely(tracing))
        trace_barrier_reached(member->worker->recorder, trace_of(member->task), &member->team->trace);
    bool has_passed = true;
    if (member->team_size > 1) {
        member->gate = &nodes->state;
        member->gate_generation = generation_of(atomic_load(member->gate));
        has_passed = arrive(nodes, nodes + 1, member->team_size, member->number, cancelled);
        member->gate = NULL;
        if (unlikely(member->worker->borrower))
            sched_hooks.passed_barrier(member->worker->borrower);
    }
    collect_float_flags(member);
    if (unlikely(tracing))
        trace_barrier_passed(member->worker->recorder, trace_of(member->task), &member->team->trace);
    return has_passed;
}

static COLD bool pass_before_tool(struct member *member, struct barrier_node *nodes, atomic_bool *cancelled,
                                  enum ompt_sync kind)
{
    tool_wait_began(kind);
    bool has_passed = pass(member, nodes, cancelled);
    tool_wait_ended(kind);
    return has_passed;
}

bool barrier_wait(struct member *member, enum ompt_sync kind)
{
    struct team *team = member->team;
    member->workshare.barriers++;
    bool is_cancellable = member_attends(member, ATTEND_CANCELLATION);
    if (is_cancellable && atomic_load(&team->cancelled))
        return true;
    // An explicit task can meet a barrier only in a function that was meant for serial code.
    if (member->task != &member->implicit)
        return false;
    atomic_bool *cancelled = is_cancellable ? &team->cancelled : NULL;
    return likely(!has_tool) ? !pass(member, team->barrier, cancelled)
                             : !pass_before_tool(member, team->barrier, cancelled, kind);
}

void barrier_close(struct member *member)
{
    if (unlikely(has_tool) && member->team->region.level)
        pass_before_tool(member, member->team->closing_barrier, NULL, SYNC_CLOSING_BARRIER);
    else
        pass(member, member->team->closing_barrier, NULL);
}

void team_cancel(struct team *team)
{
    if (atomic_exchange(&team->cancelled, true))
        return;
    workshare_abandon(team);
    unsigned size = load_relaxed(&team->size);
    for (size_t index = 0; index < barrier_node_count(size); index++) {
        for (unsigned slot = 0; slot < BARRIER_FAN; slot++) {
            struct context *waiter = atomic_load(&team->barrier[index].waiters[slot]);
            if (waiter)
                context_wake(waiter);
        }
    }
}
