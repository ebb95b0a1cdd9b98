#include "sched/core/context.h"

#include "base/memory.h"
#include "base/message.h"
#include "sched/core/dispatch.h"
#include "sched/core/worker.h"
#include "sched/task/lock.h"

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

// The first thing that a context does when it is switched to.
static struct member *arrive(void)
{
    struct member *member = this_member();
    struct worker *worker = member->worker;
    struct context *left = worker->leaving;
    bool is_free = !left->base;
    // To an adopter, who may then run on that stack.
    store_release(&left->is_on_thread, false);
    if (is_free && worker->free_context_count < MOST_FREE_PER_WORKER)
        keep(worker, left);
    else if (is_free)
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
    if (!context)
        context = allocate_lasting(sizeof *context);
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
    ASSERT(context);
    context->base = task;
    context->task = NULL;
    context->holds = 0;
    store_relaxed(&context->member, member);
    fiber_copy_modes(&context->fiber, member->context == member->home ? NULL : &member->home->fiber);
    return context;
}

struct member *context_switch(struct member *member, struct context *to)
{
    struct context *from = member->context;
    THREAD_LOCAL_WRITE(preempt_holds, to->holds);
    store_relaxed(&to->is_on_thread, true);
    member->worker->leaving = from;
    member->context = to;
    member->task = to->task;
    fiber_switch(&from->fiber, &to->fiber);
    return arrive();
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
