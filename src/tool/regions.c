// Parallel regions and their implicit tasks.
#include "tool/thread.h"

static void open_region(struct tool_region *region, int flags)
{
    struct tool_thread *thread = thread_at_work();
    *region = (struct tool_region){.opener = thread->task,
                                   .openers_implicit = thread->implicit,
                                   .code = task_enter_runtime(thread->task),
                                   .size = 1,
                                   .flags = flags};
}

void tool_region_began(struct tool_region *region, unsigned requested, bool runs_body)
{
    open_region(region, PARALLEL_TEAM | (runs_body ? PARALLEL_BY_RUNTIME : PARALLEL_BY_PROGRAM));
    CALL(parallel_begin, &region->opener->data, &region->opener->frame, &region->data, requested, region->flags,
         region->code);
}

void tool_region_ended(struct tool_region *region)
{
    if (region->flags)
        CALL(parallel_end, &region->data, &region->opener->data, region->flags, region->code);
    task_leave_runtime(region->opener);
}

// OpenMP gives an initial task the index 1.
static unsigned index_of(const struct tool_task *task)
{
    return task->flags & OMPT_INITIAL ? 1 : task->number;
}

void implicit_begin(struct tool_thread *thread, struct tool_task *task)
{
    task->below = thread->task;
    task->outer_implicit = thread->implicit;
    task->state = working_state(task);
    atomic_signal_fence(memory_order_release); // a sampling tool asks from its signal handler
    thread->implicit = task;
    thread->task = task;
    CALL(implicit_task, ENDPOINT_BEGIN, &task->region->data, &task->data, task->region->size, index_of(task),
         task->flags);
}

void tool_implicit_began(struct tool_task *task, struct tool_region *region, unsigned number, void (*body)(void *))
{
    *task = (struct tool_task){.region = region, .body = (const void *)body, .flags = OMPT_IMPLICIT, .number = number};
    implicit_begin(thread_begun_as(THREAD_WORKER), task);
}

void tool_target_began(struct tool_task *task, struct tool_region *region, void (*body)(void *))
{
    open_region(region, 0);
    *task = (struct tool_task){.region = region, .body = (const void *)body, .flags = OMPT_INITIAL};
    implicit_begin(thread_at_work(), task);
}

NEVER_INLINE void tool_calls_body(void)
{
    struct ompt_frame *frame = &thread_at_work()->task->frame;
    frame->exit_flags = FRAME_OF_RUNTIME_BY_ADDRESS;
    frame->exit.pointer = __builtin_dwarf_cfa();
}

void tool_implicit_ended(void)
{
    struct tool_thread *thread = thread_at_work();
    struct tool_task *task = thread->task;
    tool_work_ended();
    // OpenMP names no region here, but a tool has no other chance to free what it keeps for an initial task's.
    CALL(implicit_task, ENDPOINT_END, task->flags & OMPT_INITIAL ? &task->region->data : NULL, &task->data, 0,
         index_of(task), task->flags);
    thread->task = task->below;
    thread->implicit = task->outer_implicit;
}
