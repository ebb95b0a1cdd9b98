#include "sched/core/context.h"

#include "base/memory.h"
#include "sched/core/announce.h"
#include "sched/core/dispatch.h"
#include "sched/core/watch.h"
#include "sched/core/worker.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FREE_PER_WORKER = 16, MOST_FREE_SHARED = 256 };

static struct {
    struct spinlock lock;
    struct context *with_stack, *without_stack;
    unsigned stack_count;
} shared;

static void push(struct context **list, struct context *context)
{
    context->next_free = *list;
    *list = context;
}

static struct context *pop(struct context **list)
{
    struct context *context = *list;
    if (context)
        *list = context->next_free;
    return context;
}

static void keep_without_stack(struct context *context)
{
    if (context->fiber.stack.low)
        stack_unmap(&context->fiber.stack);
    spinlock_take(&shared.lock);
    push(&shared.without_stack, context);
    spinlock_drop(&shared.lock);
}

static void share(struct context *context)
{
    spinlock_take(&shared.lock);
    bool has_room = shared.stack_count < MOST_FREE_SHARED;
    if (has_room) {
        push(&shared.with_stack, context);
        shared.stack_count++;
    }
    spinlock_drop(&shared.lock);
    if (!has_room)
        keep_without_stack(context);
}

static struct context *take_shared(void)
{
    spinlock_take(&shared.lock);
    struct context *context = pop(&shared.with_stack);
    if (context)
        shared.stack_count--;
    spinlock_drop(&shared.lock);
    return context;
}

static void keep(struct worker *worker, struct context *context)
{
    push(&worker->free_contexts, context);
    worker->free_context_count++;
}

static struct context *take_kept(struct worker *worker)
{
    worker->free_context_count -= worker->free_contexts != NULL;
    return pop(&worker->free_contexts);
}

// Those that could not take it while its stack was in use may have gone to sleep since.
static void offer(struct member *member, struct context *left)
{
    struct member *owner = load_relaxed(&left->member);
    struct arrival arrival = {.urgency = left->urgency, .is_movable = context_is_movable(left)};
    bool needs_spare_now = left->wants_full_weight;
    // Against the waker's change of state and the idle member's look: we see it ready, or that look sees it free.
    atomic_store(&left->is_on_thread, false);
    if (atomic_load(&left->state) != CONTEXT_READY)
        return;
    if (owner != member)
        announce_context(owner, arrival);
    else if (arrival.is_movable && atomic_load(&member->team->sleepers) > 0)
        idle_wake_one(member->team, member->number);
    if (needs_spare_now)
        monitor_look_now();
}

// The first thing that a context does when it is switched to.
static struct member *arrive(void)
{
    struct member *member = this_member();
    struct worker *worker = member->worker;
    struct context *left = worker->leaving;
    if (left->base)
        offer(member, left);
    else if (left != member->idle && worker->free_context_count < MOST_FREE_PER_WORKER)
        keep(worker, left);
    else if (left != member->idle)
        share(left);
    return member;
}

static void enter(void)
{
    dispatch(arrive());
}

static struct context *new_context(void)
{
    spinlock_take(&shared.lock);
    struct context *context = pop(&shared.without_stack);
    spinlock_drop(&shared.lock);
    if (!context) {
        context = allocate_lasting(sizeof *context);
        roster_add(&roster.contexts, &context->counted);
    }
    if (!stack_map(&context->fiber.stack)) {
        keep_without_stack(context);
        return NULL;
    }
    fiber_prepare(&context->fiber, enter);
    if (tracing)
        trace_stacks_in_use(stacks_mapped());
    return context;
}

bool context_reserve(struct worker *worker)
{
    while (unlikely(!worker->free_contexts || !stack_is_current(&worker->free_contexts->fiber.stack))) {
        if (worker->free_contexts) {
            keep_without_stack(take_kept(worker));
            continue;
        }
        struct context *context = take_shared();
        if (!context && !(context = new_context()))
            return false;
        keep(worker, context);
    }
    return true;
}

struct context *context_for_task(struct member *member, struct task *task)
{
    struct context *context = take_kept(member->worker);
    ASSERT(context && !context->base && load_relaxed(&context->state) == CONTEXT_RUNNING);
    context->base = task;
    context->task = NULL;
    context->holds = 0;
    store_relaxed(&context->member, member);
    fiber_set_modes(&context->fiber, (struct float_modes){member->modes.sse & ~FLOAT_FLAGS, member->modes.x87});
    return context;
}

bool context_reserve_idle(struct member *member)
{
    if (likely(member->idle))
        return true;
    struct stack stack;
    if (!stack_map_small(&stack))
        return false;
    member->idle = allocate_lasting(sizeof *member->idle);
    member->idle->fiber.stack = stack;
    fiber_prepare(&member->idle->fiber, enter);
    return true;
}

char *context_loader_error(struct context *context, const char *fresh)
{
    if (fresh) {
        free(context->loader_error);
        context->loader_error = strdup(fresh);
    }
    bool has_error = fresh || context->has_loader_error;
    context->has_loader_error = false;
    return has_error ? context->loader_error : NULL;
}

// The message for dlerror is the thread's, and any call of the loader by the next task would replace it.
NEVER_INLINE static void take_loader_error_along(struct context *from)
{
    int saved_errno = errno;
    const char *error = dlerror();
    if (unlikely(error) && from->base)
        from->has_loader_error = context_loader_error(from, error);
    errno = saved_errno;
}

static struct member *switch_to(struct member *member, struct context *to)
{
    struct context *from = member->context;
    ASSERT(load_relaxed(&to->state) == CONTEXT_RUNNING && !to->is_listed);
    worker_prepare_for_stacks(member->worker);
    take_loader_error_along(from);
    THREAD_LOCAL_WRITE(preempt_holds, to->holds);
    store_relaxed(&to->is_on_thread, true);
    member->worker->leaving = from;
    member->context = to;
    member->task = to->task;
    fiber_switch(&from->fiber, &to->fiber);
    return arrive();
}

struct member *context_switch(struct member *member, struct context *to)
{
    if (likely(!has_tool))
        return switch_to(member, to);
    struct tool_task *task = tool_task_suspended(member->context->scope == SCOPE_YIELD);
    member = switch_to(member, to);
    tool_task_resumed(task);
    return member;
}

void contexts_release(struct worker *worker)
{
    while (worker->free_contexts)
        share(take_kept(worker));
}

void contexts_unmap_free(void)
{
    for (struct context *context = take_shared(); context; context = take_shared())
        keep_without_stack(context);
}

void contexts_after_fork(void)
{
    if (!spinlock_try(&shared.lock)) {
        shared.with_stack = shared.without_stack = NULL;
        shared.stack_count = 0;
    }
    spinlock_drop(&shared.lock);
}
