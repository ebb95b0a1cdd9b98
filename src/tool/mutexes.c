// Locks, and critical and ordered sections. The tool's own use of them is not reported.
#include "tool/thread.h"

enum { NO_HINT = 0 };

// From then on the task waits for `lock` in `waiting_state`, or is at work if that is STATE_undefined.
#define REPORT(waiting_state, name, ...)                                                                               \
    do {                                                                                                               \
        if (tool_is_running())                                                                                         \
            return;                                                                                                    \
        struct tool_task *task = thread_at_work()->task;                                                               \
        const void *code = begin_report(task, waiting_state, lock);                                                    \
        CALL(name, __VA_ARGS__, (uintptr_t)lock, code);                                                                \
        if ((waiting_state) == STATE_undefined)                                                                        \
            task_leave_runtime(task);                                                                                  \
    } while (0)

static const void *begin_report(struct tool_task *task, enum ompt_state waiting_state, const void *lock)
{
    task->wait_id = waiting_state == STATE_undefined ? 0 : (uintptr_t)lock;
    task->state = waiting_state == STATE_undefined ? working_state(task) : waiting_state;
    return task_enter_runtime(task);
}

static enum ompt_state state_at(enum ompt_mutex kind)
{
    static const enum ompt_state states[] = {
        [MUTEX_LOCK] = STATE_wait_lock,         [MUTEX_TEST_LOCK] = STATE_undefined,
        [MUTEX_NEST_LOCK] = STATE_wait_lock,    [MUTEX_TEST_NEST_LOCK] = STATE_undefined,
        [MUTEX_CRITICAL] = STATE_wait_critical, [MUTEX_ATOMIC] = STATE_wait_atomic,
        [MUTEX_ORDERED] = STATE_wait_ordered,
    };
    return states[kind];
}

void tool_lock_made(enum ompt_mutex kind, const void *lock)
{
    REPORT(STATE_undefined, lock_init, kind, NO_HINT, MUTEX_IMPLEMENTATION);
}

void tool_lock_destroyed(enum ompt_mutex kind, const void *lock)
{
    REPORT(STATE_undefined, lock_destroy, kind);
}

void tool_mutex_wanted(enum ompt_mutex kind, const void *lock)
{
    REPORT(state_at(kind), mutex_acquire, kind, NO_HINT, MUTEX_IMPLEMENTATION);
}

void tool_mutex_acquired(enum ompt_mutex kind, const void *lock)
{
    REPORT(STATE_undefined, mutex_acquired, kind);
}

void tool_mutex_released(enum ompt_mutex kind, const void *lock)
{
    REPORT(STATE_undefined, mutex_released, kind);
}

void tool_lock_nested(enum ompt_endpoint endpoint, const void *lock)
{
    REPORT(STATE_undefined, nest_lock, endpoint);
}
