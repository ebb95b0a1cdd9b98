// A thread as the tool knows it.
#pragma once

#include "base/thread_local.h"
#include "tool/callback.h"

struct tool_thread {
    union ompt_data data;
    struct tool_task *task, *implicit; // both null in a team's thread between regions
    struct tool_task initial;
    struct tool_region initial_region;
};

// Null before its first event. Read it with THREAD_LOCAL_READ.
extern HIDDEN _Thread_local struct tool_thread *known_thread;

void threads_start(void);
// The calling thread, which is reported first if it is new.
struct tool_thread *thread_begun_as(enum ompt_thread kind);
// The same, and in some task.
struct tool_thread *thread_at_work(void);
// Ends the calling thread and those that it keeps, unless it is inside a construct.
void threads_finish(void);

void implicit_begin(struct tool_thread *thread, struct tool_task *task);
// Notes the frame through which the task has entered libulmt, and returns the address in the program that called.
const void *task_enter_runtime(struct tool_task *task);

static inline void task_leave_runtime(struct tool_task *task)
{
    task->frame.enter.pointer = NULL;
}

static inline enum ompt_state working_state(const struct tool_task *task)
{
    return task->region->flags ? STATE_work_parallel : STATE_work_serial;
}
