#include "cli/timeline.h"

#include "cli/command.h"
#include "cli/document.h"
#include "cli/readable.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static bool within(const json_t *object, const char *key, double most)
{
    return json_is_number(json_object_get(object, key)) && number_at(object, key) >= 0 &&
           number_at(object, key) <= most;
}

static uint32_t series_of(struct timeline *timeline, const char *name, int priority, bool implicit)
{
    if (!timeline->series_by_key)
        timeline->series_by_key = checked(json_object());
    char *key = format_text("%d %d %s", priority, implicit, name);
    json_t *index = json_object_get(timeline->series_by_key, key);
    if (!index) {
        index = checked(json_integer((json_int_t)timeline->series_count));
        json_object_set_new(timeline->series_by_key, key, index);
        *APPEND(timeline->series, timeline->series_count) = (struct series){readable_name(name), priority, implicit};
    }
    free(key);
    return (uint32_t)json_integer_value(index);
}

static uint32_t lane_of(struct timeline *timeline, uint32_t thread)
{
    uint32_t *known = &timeline->reading.lane_after[thread];
    if (!*known) {
        *APPEND(timeline->lanes, timeline->lane_count) = (struct lane){"", (uint32_t)timeline->process_count, thread};
        *known = (uint32_t)timeline->lane_count;
    }
    return *known - 1;
}

static bool add_slice(struct timeline *timeline, const json_t *event, uint32_t lane)
{
    const json_t *details = json_object_get(event, "args");
    if (!within(event, "dur", LATEST_TIME) || !within(details, "priority", INT_MAX) ||
        !within(details, "task", UINT32_MAX))
        return false;
    uint32_t series = series_of(timeline, text_at(event, "name"), (int)number_at(details, "priority"),
                                strcmp(text_at(event, "cat"), "implicit") == 0);
    *APPEND(timeline->slices, timeline->slice_count) =
        (struct slice){.begin = number_at(event, "ts"),
                       .end = number_at(event, "ts") + number_at(event, "dur"),
                       .series = series,
                       .task = (uint32_t)number_at(details, "task"),
                       .lane = lane,
                       .preempted = strcmp(text_at(details, "end"), "preempted") == 0};
    return true;
}

// An arrow's end follows its start at once.
static bool add_arrow_end(struct timeline *timeline, const json_t *event, uint32_t lane, bool last)
{
    if (last != timeline->reading.is_in_arrow)
        return false;
    timeline->reading.is_in_arrow = !last;
    struct arrow *arrow =
        last ? &timeline->arrows[timeline->arrow_count - 1] : APPEND(timeline->arrows, timeline->arrow_count);
    arrow->times[last] = number_at(event, "ts");
    arrow->lanes[last] = lane;
    const json_t *details = json_object_get(event, "args");
    arrow->tasks[last] = within(details, "task", UINT32_MAX) ? (uint32_t)number_at(details, "task") : 0;
    arrow->complete = last;
    return true;
}

static bool add_event(struct timeline *timeline, const json_t *event)
{
    char phase = *text_at(event, "ph");
    const char *label = text_at(json_object_get(event, "args"), "name");
    if (phase == 'M' && strcmp(text_at(event, "name"), "process_name") == 0) {
        timeline->reading.program = clean_copy(label);
        return true;
    }
    if (!phase || !within(event, "tid", MOST_THREADS - 1) || !within(event, "ts", LATEST_TIME))
        return false;
    uint32_t lane = lane_of(timeline, (uint32_t)number_at(event, "tid"));
    if (phase == 'M')
        timeline->lanes[lane].name = clean_copy(label);
    if (phase == 's' || phase == 'f')
        return add_arrow_end(timeline, event, lane, phase == 'f');
    return phase != 'X' || add_slice(timeline, event, lane);
}

void timeline_add_event(struct timeline *timeline, const json_t *event)
{
    timeline->reading.bad_events += !add_event(timeline, event);
}

void timeline_end_process(struct timeline *timeline, const char *file, const json_t *heading)
{
    if (timeline->reading.bad_events)
        fail("%s is damaged: %zu of its events make no sense", file, timeline->reading.bad_events);
    const char *signal = text_at(heading, "signal");
    *APPEND(timeline->processes, timeline->process_count) = (struct process){
        .file = clean_copy(file),
        .program = timeline->reading.program ? timeline->reading.program : "trace",
        .truncated = json_is_true(json_object_get(heading, "truncated")),
        .signal = clean_copy(signal),
        .end =
            *signal && within(heading, "elapsed_ns", 1000 * LATEST_TIME) ? number_at(heading, "elapsed_ns") / 1000 : 0};
    memset(&timeline->reading, 0, sizeof timeline->reading);
}

bool view_holds(struct view view, const struct slice *slice)
{
    return slice->end >= view.from && slice->begin <= view.to;
}

bool view_fit(struct view *view, const struct timeline *timeline)
{
    const double shortest_view = 0.001;
    double first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < timeline->slice_count; i++) {
        const struct slice *slice = &timeline->slices[i];
        if (view_holds(*view, slice)) {
            first = fmin(first, slice->begin);
            last = fmax(last, slice->end);
        }
    }
    bool any = first <= last && view->from < view->to;
    for (size_t i = 0; i < timeline->process_count; i++)
        if (!timeline->processes[i].truncated) // what was not recorded would look idle
            last = fmax(last, timeline->processes[i].end);
    view->from = fmax(view->from, first);
    view->to = fmax(fmin(view->to, last), view->from * (1 + 1e-12) + shortest_view);
    return any;
}
