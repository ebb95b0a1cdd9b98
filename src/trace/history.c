#include "trace/history.h"

#include "base/message.h"
#include "trace/process.h"
#include "trace/recorder.h"

static struct task_history *tasks; // by id
static uint32_t id_limit;

struct stretch history_stretch(const struct event *event, uint32_t thread)
{
    return (struct stretch){nanoseconds(ticks_between(run_facts.began, event->stretch.begin)),
                            nanoseconds(ticks_between(run_facts.began, event->stretch.end)), thread};
}

static void add_stretch(struct task_history *task, struct stretch stretch)
{
    if (!task->has_run || stretch.begin < task->first.begin)
        task->first = stretch;
    if (!task->has_run || stretch.begin >= task->last.begin)
        task->last = stretch;
    task->has_run = true;
}

// A task that names several addresses can meet one predecessor through each. Repeats are blanked.
static void drop_repeated_dependences(size_t count)
{
    size_t capacity = 2 * count + 1;
    uint64_t *seen = pages_map(capacity * sizeof *seen);
    struct event_cursor cursor = {0};
    for (struct event *event; seen && count && (event = events_next(&cursor));) {
        if (event->kind != EVENT_DEPENDENCE)
            continue;
        count--;
        uint64_t edge = (uint64_t)event->predecessor << 32 | event->task;
        size_t slot = (edge * 0x9e3779b97f4a7c15U >> 16) % capacity;
        while (seen[slot] && seen[slot] != edge)
            slot = (slot + 1) % capacity;
        if (seen[slot])
            event->task = NO_TASK;
        seen[slot] = edge;
    }
    if (seen)
        pages_unmap(seen, capacity * sizeof *seen);
}

// A task that hangs has had no other.
static void add_open_stretches(void)
{
    FOR_EACH_RECORDER (recorder) {
        struct event event = {.kind = EVENT_STRETCH,
                              .task = recorder->last.running_id,
                              .ending = ENDING_UNFINISHED,
                              .stretch = {recorder->last.since, run_facts.ended}};
        if (recorder->last.activity == ACTIVITY_USER)
            events_add(&(struct event_log){.thread = recorder->number}, event);
    }
}

bool history_gather(uint32_t ids)
{
    id_limit = ids;
    add_open_stretches();
    tasks = pages_map(id_limit * sizeof *tasks);
    if (!tasks) {
        say("out of memory for the timeline and the graph; lower ULMT_RECORD_MB");
        return false;
    }
    size_t dependences = 0;
    struct event_cursor cursor = {0};
    for (const struct event *event; (event = events_next(&cursor));) {
        dependences += event->kind == EVENT_DEPENDENCE;
        if (event->task == NO_TASK || event->task >= id_limit)
            continue;
        if (event->kind == EVENT_STRETCH)
            add_stretch(&tasks[event->task], history_stretch(event, cursor.thread));
        else if (event->kind != EVENT_DEPENDENCE)
            tasks[event->task].creation = event;
    }
    drop_repeated_dependences(dependences);
    return true;
}

const struct task_history *history_of(uint32_t task)
{
    return task < id_limit && tasks[task].creation ? &tasks[task] : NULL;
}
