// ULMT_GRAPH: the tasks and their edges, in Graphviz's language. docs/observing.md describes the attributes.
#include "trace/history.h"
#include "trace/process.h"
#include "trace/rows.h"

enum { GRAPH_VERSION = 1 };

static void put_task(struct output *output, const struct event *creation)
{
    const struct task_history *task = history_of(creation->task);
    put(output, "  t%u [label=\"", creation->task);
    put_dot_text(output, construct_name(creation->construct_row));
    if (creation->created.priority)
        put(output, "\\npriority %d", creation->created.priority);
    if (task->has_run)
        put(output, "\\nthread %u at " DECIMAL " us\", thread=%u, start_ns=%lu", task->first.thread,
            THOUSANDTHS(task->first.begin), task->first.thread, task->first.begin);
    else
        put(output, "\"");
    put(output, ", priority=%d%s];\n", creation->created.priority,
        creation->kind == EVENT_IMPLICIT_TASK ? ", shape=ellipse" : "");
    if (history_of(creation->created.parent))
        put(output, "  t%u -> t%u [class=parent, style=dashed, color=gray];\n", creation->created.parent,
            creation->task);
}

void write_graph(struct output *output)
{
    put(output, "digraph tasks {\n  format=\"ulmt-graph\"; version=%d; truncated=%s;\n  node [shape=box];\n",
        GRAPH_VERSION, events_truncated() ? "true" : "false");
    struct event_cursor cursor = {0};
    for (const struct event *event; (event = events_next(&cursor));) {
        if (event->kind == EVENT_STRETCH || !history_of(event->task))
            continue;
        if (event->kind != EVENT_DEPENDENCE)
            put_task(output, event);
        else if (history_of(event->predecessor))
            put(output, "  t%u -> t%u [class=depend];\n", event->predecessor, event->task);
    }
    put(output, "}\n");
}
