// Explicit tasks, and the switches between tasks.
#include "tool/thread.h"

void tool_task_created(struct tool_task *task, void (*body)(void *), int flags, bool is_detached,
                       const struct ompt_dependence *dependences, size_t count)
{
    struct tool_task *creator = thread_at_work()->task;
    *task = (struct tool_task){.region = creator->region,
                               .body = (const void *)body,
                               .flags = OMPT_EXPLICIT | flags,
                               .state = working_state(creator),
                               .is_detached = is_detached};
    const void *code = task_enter_runtime(creator);
    CALL(task_create, &creator->data, &creator->frame, &task->data, task->flags, count > 0, code);
    if (count)
        CALL(dependences, &task->data, dependences, (int)count);
    task_leave_runtime(creator);
}

void tool_task_precedes(struct tool_task *task, struct tool_task *successor)
{
    CALL(task_dependence, &task->data, &successor->data);
}

static void switch_to(struct tool_thread *thread, struct tool_task *next, enum ompt_status status)
{
    struct tool_task *prior = thread->task;
    atomic_signal_fence(memory_order_release); // a sampling tool asks from its signal handler
    thread->task = next;
    CALL(task_schedule, &prior->data, status, &next->data);
}

static bool is_waiting(const struct tool_task *task)
{
    return task->state != working_state(task);
}

NEVER_INLINE void tool_task_started(struct tool_task *task, bool is_on_top)
{
    struct tool_thread *thread = thread_at_work();
    if (is_on_top) {
        task->below = thread->task;
        if (!is_waiting(task->below))
            task_enter_runtime(task->below);
    }
    task->frame.exit_flags = FRAME_OF_RUNTIME_BY_ADDRESS;
    task->frame.exit.pointer = __builtin_dwarf_cfa();
    switch_to(thread, task, STATUS_SWITCH);
}

void tool_task_ended(struct tool_task *task)
{
    struct tool_thread *thread = thread_at_work();
    tool_work_ended();
    task->frame.exit.pointer = NULL;
    spinlock_take(&task->lock);
    bool awaits_event = task->is_detached && !task->is_fulfilled;
    switch_to(thread, task->below ? task->below : thread->implicit,
              task->is_discarded ? STATUS_CANCEL
              : awaits_event     ? STATUS_DETACH
                                 : STATUS_COMPLETE);
    task->has_ended = true;
    spinlock_drop(&task->lock);
    if (task->below && !is_waiting(task->below))
        task_leave_runtime(task->below);
}

void tool_task_fulfilled(struct tool_task *task)
{
    thread_at_work();
    spinlock_take(&task->lock);
    if (!task->has_ended || !task->is_discarded)
        CALL(task_schedule, &task->data, task->has_ended ? STATUS_LATE_FULFILL : STATUS_EARLY_FULFILL, NULL);
    task->is_fulfilled = true;
    spinlock_drop(&task->lock);
}

struct tool_task *tool_task_suspended(bool yields)
{
    struct tool_thread *thread = thread_at_work();
    struct tool_task *task = thread->task;
    if (task == thread->implicit)
        return NULL;
    switch_to(thread, thread->implicit, yields ? STATUS_YIELD : STATUS_SWITCH);
    return task;
}

void tool_task_resumed(struct tool_task *task)
{
    if (task)
        switch_to(thread_at_work(), task, STATUS_SWITCH);
}
