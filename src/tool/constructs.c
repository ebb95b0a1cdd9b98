// Waits, worksharing and cancellation in the running task.
#include "base/memory.h"
#include "tool/thread.h"

#include <stdlib.h>

static enum ompt_state state_at(enum ompt_sync kind)
{
    static const enum ompt_state states[] = {
        [SYNC_EXPLICIT_BARRIER] = STATE_wait_barrier_explicit,
        [SYNC_OTHER_BARRIER] = STATE_wait_barrier_implementation,
        [SYNC_TASKWAIT] = STATE_wait_taskwait,
        [SYNC_TASKGROUP] = STATE_wait_taskgroup,
        [SYNC_WORKSHARE_BARRIER] = STATE_wait_barrier_implicit_workshare,
        [SYNC_CLOSING_BARRIER] = STATE_wait_barrier_implicit_parallel,
    };
    return states[kind];
}

static void report_work(struct tool_task *task, enum ompt_work kind, enum ompt_endpoint endpoint, uint64_t count)
{
    const void *code = task_enter_runtime(task);
    CALL(work, kind, endpoint, &task->region->data, &task->data, count, code);
    task_leave_runtime(task);
}

static uint64_t bit_of(unsigned groups)
{
    return groups < 64 ? UINT64_C(1) << groups : 0;
}

void tool_taskgroup_began(void)
{
    struct tool_task *task = thread_at_work()->task;
    task->groups++;
    const void *code = task_enter_runtime(task);
    CALL(sync_region, SYNC_TASKGROUP, ENDPOINT_BEGIN, &task->region->data, &task->data, code);
    task_leave_runtime(task);
}

// Whether the wait lies beyond the end of the worksharing construct that the task has begun.
static bool ends_work(const struct tool_task *task, enum ompt_sync kind)
{
    return kind == SYNC_TASKGROUP ? task->groups == task->groups_outside_work : kind != SYNC_TASKWAIT;
}

void tool_wait_began(enum ompt_sync kind)
{
    struct tool_task *task = thread_at_work()->task;
    if (ends_work(task, kind))
        tool_work_ended();
    if (kind == SYNC_CLOSING_BARRIER) {
        task->frame.exit.pointer = NULL;
        task->code = task->region->code;
    } else {
        task->code = task_enter_runtime(task);
    }
    task->state = state_at(kind);
    if (kind != SYNC_TASKGROUP)
        CALL(sync_region, kind, ENDPOINT_BEGIN, &task->region->data, &task->data, task->code);
    CALL(sync_region_wait, kind, ENDPOINT_BEGIN, &task->region->data, &task->data, task->code);
}

void tool_wait_ended(enum ompt_sync kind)
{
    struct tool_task *task = thread_at_work()->task;
    union ompt_data *region = kind == SYNC_CLOSING_BARRIER ? NULL : &task->region->data; // as OpenMP says
    CALL(sync_region_wait, kind, ENDPOINT_END, region, &task->data, task->code);
    CALL(sync_region, kind, ENDPOINT_END, region, &task->data, task->code);
    task->groups -= kind == SYNC_TASKGROUP;
    task->state = working_state(task);
    task_leave_runtime(task);
    if (task->late_singles & bit_of(task->groups)) {
        task->late_singles &= ~bit_of(task->groups);
        report_work(task, WORK_SINGLE_EXECUTOR, ENDPOINT_END, 0);
    }
}

void tool_work_began(enum ompt_work kind, uint64_t count, unsigned doacross_depth)
{
    tool_work_ended();
    struct tool_task *task = thread_at_work()->task;
    task->work = kind;
    task->loop_depth = doacross_depth;
    task->groups_outside_work = task->groups;
    report_work(task, kind, ENDPOINT_BEGIN, count);
    if (kind == WORK_SINGLE_OTHER)
        tool_work_ended();
}

void tool_work_ended(void)
{
    struct tool_task *task = thread_at_work()->task;
    // A taskgroup that seemed to lie inside `single nowait` has turned out to follow it, and must end first.
    if (task->work == WORK_SINGLE_EXECUTOR && task->groups > task->groups_outside_work)
        task->late_singles |= bit_of(task->groups_outside_work);
    else if (task->work != WORK_NONE)
        report_work(task, task->work, ENDPOINT_END, 0);
    task->work = WORK_NONE;
    task->loop_depth = 0;
}

void tool_taskloop(enum ompt_endpoint endpoint, uint64_t count)
{
    report_work(thread_at_work()->task, WORK_TASKLOOP, endpoint, count);
}

unsigned tool_doacross_depth(void)
{
    return thread_at_work()->task->loop_depth;
}

void tool_doacross(enum ompt_dependence_type type, const uint64_t *indices)
{
    struct tool_task *task = thread_at_work()->task;
    if (!task->loop_depth)
        return;
    struct ompt_dependence *dependences = allocate_zeroed(task->loop_depth * sizeof *dependences);
    for (unsigned level = 0; level < task->loop_depth; level++)
        dependences[level] = (struct ompt_dependence){{.value = indices[level]}, type};
    CALL(dependences, &task->data, dependences, (int)task->loop_depth);
    free(dependences);
}

void tool_cancel(int flags)
{
    struct tool_task *task = thread_at_work()->task;
    const void *code = task_enter_runtime(task);
    CALL(cancel, &task->data, flags, code);
    task_leave_runtime(task);
}
