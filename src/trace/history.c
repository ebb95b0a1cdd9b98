#include "trace/history.h"

#include "base/message.h"
#include "trace/process.h"
#include "trace/recorder.h"

static struct task_history *tasks; // by id
static uint32_t id_limit;

struct stretch history_stretch(const struct event *event, uint32_t thread)
{
    return (struct stretch){nanoseconds(ticks_between(process_facts.began, event->stretch.begin)),
                            nanoseconds(ticks_between(process_facts.began, event->stretch.end)), thread};
}

static void add_stretch(struct task_history *task, struct stretch stretch)
{
    if (!task->has_run || stretch.begin < task->first.begin)
        task->first = stretch;
    if (!task->has_run || stretch.begin >= task->last.begin)
        task->last = stretch;
    task->has_run = true;
}

bool history_gather(void)
{
    id_limit = events_stop();
    tasks = pages_map(id_limit * sizeof *tasks);
    if (!tasks) {
        say("out of memory for the timeline and the graph; lower ULMT_RECORD_MB");
        return false;
    }
    struct event_cursor cursor = {0};
    for (const struct event *event; (event = events_next(&cursor));) {
        if (event->task == NO_TASK || event->task >= id_limit)
            continue;
        if (event->kind == EVENT_STRETCH)
            add_stretch(&tasks[event->task], history_stretch(event, cursor.thread));
        else if (event->kind != EVENT_DEPENDENCE)
            tasks[event->task].creation = event;
    }
    return true;
}

const struct task_history *history_of(uint32_t task)
{
    return task < id_limit && tasks[task].creation ? &tasks[task] : NULL;
}
