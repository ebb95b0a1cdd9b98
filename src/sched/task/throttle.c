#include "sched/task/throttle.h"

#include "sched/core/aside.h"
#include "sched/core/dispatch.h"
#include "sched/core/run.h"
#include "sched/core/upper.h"
#include "sched/core/wait.h"
#include "sched/core/watch.h"
#include "sched/task/depend_table.h"
#include "sched/task/join.h"
#include "sched/task/spawn.h"

#include <malloc.h>

enum { MOST_CHILDREN = 16384, MOST_CHILD_BYTES = 32 << 20, CHILD_BYTES_PER_STALL = 8 << 20 };
enum { LEAST_ROOM = 16 };
// A task that creates its successor last would otherwise call it, and that the next, until the stack overflowed.
enum { MOST_NESTED_CREATORS = 32 };

static uint64_t doubled(const struct team *team, uint64_t bound)
{
    return bound << load_relaxed(&team->doublings);
}

static size_t tasks_with(struct member *member, int priority)
{
    return queue_count_at(&member->queue, priority) +
           (size_t)load_relaxed(&member->aside.by_priority[tally_of(priority)]);
}

// Reading the others' queues takes their cache lines from them. A count as recent as this is no more of a race than a
// fresh one.
static size_t tasks_with_others(struct member *member, struct room *room)
{
    uint64_t now = trace_clock();
    if (now - room->counted_at < CYCLES_BETWEEN_COUNTS)
        return room->others;
    room->counted_at = now;
    room->others = 0;
    for (unsigned number = 0; number < member->team_size; number++)
        if (number != member->number)
            room->others += tasks_with(member->team->members[number], room->priority);
    return room->others;
}

// How many more tasks of the room's priority the running one may queue before it counts again.
static size_t count_room(struct member *member, struct room *room)
{
    if (options.tied == TIED_RELAXED)
        return INT32_MAX;
    size_t count = tasks_with(member->principal, room->priority);
    size_t bound = doubled(member->team, (uint64_t)TASKS_PER_THREAD * member->team_size);
    size_t children = task_incomplete_children(member->task), share = count > children ? count : children;
    if (share <= TASKS_PER_THREAD) // whatever the others have, it is not the one that runs ahead
        return TASKS_PER_THREAD - share + 1;
    if (count > bound || (count += tasks_with_others(member, room)) > bound)
        return 0;
    return earlier_of((bound - count) / member->team_size, MOST_CHILDREN) + LEAST_ROOM;
}

static struct room *room_for(struct member *member, int priority)
{
    struct room *room = &member->rooms[priority ? 1 + priority % (COUNT_OF(member->rooms) - 1) : 0];
    if (room->priority != priority)
        *room = (struct room){.priority = priority};
    return room;
}

bool throttle_has_room(struct member *member, const struct task *task)
{
    struct room *room = room_for(member, task->priority);
    if (room->left <= 0)
        room->left = (int)count_room(member, room);
    return room->left-- > 0 || member->context->creators >= MOST_NESTED_CREATORS;
}

// Tasks that were waiting for a more urgent sibling join the queues past every bound, and brief parents never have many
// children. A creator's own children do not count, so that it can still lay out a large graph.
bool throttle_has_backlog(struct member *member, const struct task *task)
{
    if (options.tied == TIED_RELAXED || (task_flags(task) & TASK_DETACHED) ||
        member->context->creators >= MOST_NESTED_CREATORS)
        return false;
    size_t bound = 2 * doubled(member->team, (uint64_t)TASKS_PER_THREAD * member->team_size);
    size_t count =
        tasks_with(member->principal, task->priority) + tasks_with_others(member, room_for(member, task->priority));
    return count > bound && count > bound + task_incomplete_children(member->task);
}

void throttle_run_undeferred(struct member *member, struct task *task)
{
    struct context *context = member->context;
    context->creators++;
    task_run_undeferred(member, task);
    context->creators--;
}

static void note_bound_reached(struct team *team)
{
    if (!load_relaxed(&team->has_asked))
        return;
    if (!atomic_load(&team->is_at_bound))
        atomic_store(&team->is_at_bound, true);
    monitor_keep_looking();
}

struct new_task {
    struct wait wait;
    struct team *team;
    struct context *context;
    unsigned tasks_ended, doublings;
};

static bool may_create_again(struct wait *wait)
{
    const struct new_task *awaited = (struct new_task *)wait;
    return atomic_load(&awaited->context->tasks_ended) != awaited->tasks_ended ||
           atomic_load(&awaited->team->doublings) != awaited->doublings;
}

// The monitor finds the creator among its member's limits, and wakes it when the bound has grown.
static void tell_monitor(struct wait *wait, struct context *context)
{
    (void)context;
    note_bound_reached(((struct new_task *)wait)->team);
}

// On a stack of its own, so that the creator can go on if the task turns out to be waiting for it.
static void run_apart(struct member *member, struct task *task)
{
    struct team *team = member->team;
    struct new_task awaited = {.wait = {may_create_again, tell_monitor, .scope = SCOPE_CREATOR, .cause = STOP_YIELD},
                               .team = team};
    awaited.wait.floor = task->urgency;
    awaited.doublings = load_relaxed(&team->doublings);
    if (member->context == member->home)
        member->modes = float_modes_now();
    awaited.context = context_for_task(member, task);
    awaited.context->creator = member->context;
    member->context->created = awaited.context;
    member->context->created_at = monitor_looks();
    awaited.context->creators = member->context->creators;
    awaited.tasks_ended = load_relaxed(&awaited.context->tasks_ended);
    wait_once(member, &awaited.wait, awaited.context);
    while (!may_create_again(&awaited.wait))
        wait_once(this_member(), &awaited.wait, NULL);
}

struct member *throttle_run_new(struct member *member, struct task *task)
{
    struct task *creator = member->task;
    // So that a creator that holds a lock counts as waiting for it.
    store_relaxed(&creator->donates, creator->urgency);
    struct context *context = member->context;
    member->has_found_queue_full = true;
    context->creators++;
    if (task_gives_way(task) && load_relaxed(&member->team->has_asked) && !member_is_spare(member) &&
        context_reserve(member->worker))
        run_apart(member, task);
    else
        task_run_awaited(member, task);
    context->creators--;
    store_relaxed(&creator->donates, NOT_WAITING);
    trace_wait_over();
    return this_member();
}

// Else the creator of a pipeline would run every first stage itself, while the later ones, which free what those have
// made, waited behind the queue. On libgomp it runs older children here too.
struct member *throttle_catch_up(struct member *member)
{
    if (likely(!member->has_found_queue_full) || load_relaxed(&member->team->has_asked))
        return member;
    member->has_found_queue_full = false;
    task_run_queued_children(member, TASKS_PER_THREAD * member->team_size / 2);
    return this_member();
}

size_t throttle_size_of(struct task *child)
{
    return child->size_class ? (size_t)child->size_class * CACHE_LINE : malloc_usable_size(child);
}

static uint64_t most_children(const struct member *member, size_t size)
{
    size_t most = size <= POOL_LARGEST ? MOST_CHILDREN : earlier_of(MOST_CHILD_BYTES / size, MOST_CHILDREN);
    // The creator goes on at half of it, and libgomp would not have stopped it there.
    size_t least = (size_t)2 * TASKS_PER_THREAD * member->team_size;
    uint64_t bound = doubled(member->team, most > least ? most : least);
    uint64_t granted = task_flags(member->task) & TASK_HAS_TABLE ? member->task->table->most_children : 0;
    return bound > granted ? bound : granted;
}

void throttle_children(struct member *member, size_t child_size)
{
    struct task *task = member->task;
    uint64_t period = FIRST_HELPING_PERIOD, stalled_since = 0;
    for (uint64_t count, most; (count = task_incomplete_children(task)) > (most = most_children(member, child_size));) {
        note_bound_reached(member->team);
        uint64_t now = clock_now();
        if (period == FIRST_HELPING_PERIOD)
            stalled_since = now;
        // The child that holds up the rest may be waiting for the creator. A plain region has no monitor to ask, and
        // none could tell a child that spins from one that computes.
        if (now - stalled_since >= CREATOR_STALL) {
            dependences_of(task)->most_children = count + CHILD_BYTES_PER_STALL / child_size;
            return;
        }
        // Children wake their parent only when the last has ended.
        task_reduce_children(member, (uint32_t)(most / 2), now + period);
        member = this_member();
        period =
            task_incomplete_children(task) < count ? FIRST_HELPING_PERIOD : earlier_of(2 * period, 2 * LOOK_PERIOD);
    }
}
