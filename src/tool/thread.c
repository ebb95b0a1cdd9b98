#include "tool/thread.h"

#include "base/memory.h"
#include "base/message.h"
#include "preempt/preempt.h"

#include <pthread.h>
#include <stdlib.h>

THREAD_LOCAL struct tool_thread *known_thread;

static pthread_key_t exit_key;

static void end_thread(void *record)
{
    struct tool_thread *thread = record;
    // A thread that exits inside a region leaves its team stuck, and others may still look at its tasks.
    if (!thread || (thread->task && thread->task != &thread->initial))
        return;
    if (thread->task)
        tool_implicit_ended();
    CALL(thread_end, &thread->data);
    THREAD_LOCAL_WRITE(known_thread, NULL);
    pthread_setspecific(exit_key, NULL);
    free(thread);
}

void threads_start(void)
{
    if (pthread_key_create(&exit_key, end_thread))
        fatal("the process has used up its thread-specific keys");
}

struct tool_thread *thread_begun_as(enum ompt_thread kind)
{
    struct tool_thread *thread = THREAD_LOCAL_READ(known_thread);
    if (likely(thread))
        return thread;
    thread = allocate_zeroed(sizeof *thread);
    THREAD_LOCAL_WRITE(known_thread, thread);
    pthread_setspecific(exit_key, thread);
    CALL(thread_begin, kind, &thread->data);
    return thread;
}

struct tool_thread *thread_at_work(void)
{
    struct tool_thread *thread = thread_begun_as(THREAD_INITIAL);
    if (unlikely(!thread->task)) {
        thread->initial_region.size = 1;
        thread->initial = (struct tool_task){.region = &thread->initial_region, .flags = OMPT_INITIAL};
        implicit_begin(thread, &thread->initial);
    }
    return thread;
}

void tool_thread_ended(void)
{
    end_thread(THREAD_LOCAL_READ(known_thread));
}

void threads_finish(void)
{
    struct tool_thread *thread = THREAD_LOCAL_READ(known_thread);
    // libgomp or a signal handler may call exit while the thread is opening a team.
    if (tool_is_running() || (thread && thread->initial.frame.enter.pointer))
        return;
    tool_hooks.close_teams();
    end_thread(thread);
}

const void *task_enter_runtime(struct tool_task *task)
{
    struct program_call call = preempt_program_call();
    task->frame.enter_flags = FRAME_OF_RUNTIME_BY_CFA;
    task->frame.enter.value = call.frame;
    return call.return_address ? call.return_address : task->body;
}
