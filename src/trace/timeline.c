// ULMT_TRACE: Chrome's trace event format, one event on each line. docs/observing.md describes what we put in it.
#include "trace/history.h"
#include "trace/process.h"
#include "trace/totals.h"

#include <unistd.h>

enum { TIMELINE_VERSION = 1 };

static int process_id;

// Viewers take thread 0 for the kernel's idle task, so lanes count from 1.
static void begin_event(struct output *output, char phase, uint32_t thread, uint64_t time)
{
    put(output, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%u,\"ts\":" DECIMAL, phase, process_id, thread + 1,
        THOUSANDTHS(time));
}

static void put_lanes(struct output *output)
{
    put(output, "{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":", process_id);
    put_json_string(output, run_facts.program);
    put(output, "}}");
    FOR_EACH_RECORDER (recorder) {
        if (!recorder_has_run_tasks(recorder))
            continue;
        begin_event(output, 'M', recorder->number, 0);
        char name[LONGEST_THREAD_NAME];
        put(output, ",\"name\":\"thread_name\",\"args\":{\"name\":\"%s\"}}", recorder_name(recorder, name));
    }
}

static void put_stretch(struct output *output, const struct event *event, uint32_t thread)
{
    const struct task_history *task = history_of(event->task);
    if (!task)
        return;
    struct stretch stretch = history_stretch(event, thread);
    begin_event(output, 'X', thread, stretch.begin);
    put(output, ",\"dur\":" DECIMAL ",\"cat\":\"%s\",\"name\":", THOUSANDTHS(stretch.end - stretch.begin),
        task->creation->kind == EVENT_TASK ? "task" : "implicit");
    put_json_string(output, construct_name(task->creation->construct_row));
    put(output, ",\"args\":{\"task\":%u,\"priority\":%d,\"end\":\"%s\"}}", event->task,
        task->creation->created.priority, stop_keys[event->ending]);
    if (event->ending == STOP_PREEMPTED) {
        begin_event(output, 'i', thread, stretch.end);
        put(output, ",\"s\":\"t\",\"cat\":\"preemption\",\"name\":\"preemption\",\"args\":{\"task\":%u}}", event->task);
    }
}

// A viewer ties each end of an arrow to the slice that holds its time.
static void put_arrow(struct output *output, const struct event *event, uint64_t id)
{
    const struct task_history *from = history_of(event->predecessor), *to = history_of(event->task);
    if (!from || !to || !from->has_run || !to->has_run)
        return;
    begin_event(output, 's', from->last.thread, from->last.end - (from->last.end > from->last.begin));
    put(output, ",\"id\":%lu,\"cat\":\"depend\",\"name\":\"depend\",\"args\":{\"task\":%u}}", id, event->predecessor);
    begin_event(output, 'f', to->first.thread, to->first.begin);
    put(output, ",\"id\":%lu,\"cat\":\"depend\",\"name\":\"depend\",\"bp\":\"e\",\"args\":{\"task\":%u}}", id,
        event->task);
}

void write_timeline(struct output *output)
{
    process_id = getpid();
    put(output, "{\"otherData\":{\"format\":\"ulmt-trace\",\"version\":%d,\"truncated\":%s,\"elapsed_ns\":%lu",
        TIMELINE_VERSION, events_truncated() ? "true" : "false", nanoseconds(run_facts.ended - run_facts.began));
    if (run_facts.signal)
        put(output, ",\"signal\":\"%s\"", run_facts.signal);
    put(output, "},\n\"displayTimeUnit\":\"ns\",\n\"traceEvents\":[\n");
    put_lanes(output);
    struct event_cursor cursor = {0};
    for (const struct event *event; (event = events_next(&cursor));)
        if (event->kind == EVENT_STRETCH)
            put_stretch(output, event, cursor.thread);
    // Arrows come last, so that a viewer that sorts by time meets a slice before an arrow that ends at its start.
    cursor = (struct event_cursor){0};
    uint64_t arrows = 0;
    for (const struct event *event; (event = events_next(&cursor));)
        if (event->kind == EVENT_DEPENDENCE)
            put_arrow(output, event, ++arrows);
    put(output, "\n]}\n");
}
