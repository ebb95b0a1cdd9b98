// The events of a trace, kept in the compact form that drawing needs.
#include "cli/command.h"
#include "cli/document.h"
#include "cli/report.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static const double latest_time = 1e15;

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
        *APPEND(timeline->series, timeline->series_count) = (struct series){clean_copy(name), priority, implicit};
    }
    free(key);
    return (uint32_t)json_integer_value(index);
}

static bool add_slice(struct timeline *timeline, const json_t *event, uint16_t lane)
{
    const json_t *details = json_object_get(event, "args");
    if (!within(event, "dur", latest_time) || !within(details, "priority", INT_MAX) ||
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
static bool add_arrow_end(struct timeline *timeline, const json_t *event, uint16_t lane, bool last)
{
    if (last && !timeline->arrow_count)
        return false;
    struct arrow *arrow =
        last ? &timeline->arrows[timeline->arrow_count - 1] : APPEND(timeline->arrows, timeline->arrow_count);
    arrow->times[last] = number_at(event, "ts");
    arrow->lanes[last] = lane;
    arrow->complete = last;
    return true;
}

static bool add_event(struct timeline *timeline, const json_t *event)
{
    char phase = *text_at(event, "ph");
    const char *label = text_at(json_object_get(event, "args"), "name");
    if (phase == 'M' && strcmp(text_at(event, "name"), "process_name") == 0) {
        timeline->program = clean_copy(label);
        return true;
    }
    if (!phase || !within(event, "tid", MOST_LANES - 1) || !within(event, "ts", latest_time))
        return false;
    uint16_t lane = (uint16_t)number_at(event, "tid");
    if (phase == 'M' || !timeline->lane_names[lane])
        timeline->lane_names[lane] = clean_copy(label);
    if (phase == 's' || phase == 'f')
        return add_arrow_end(timeline, event, lane, phase == 'f');
    return phase != 'X' || add_slice(timeline, event, lane);
}

void timeline_add_event(json_t *event, void *timeline)
{
    if (!add_event(timeline, event))
        ((struct timeline *)timeline)->bad_events++;
}

bool view_fit(struct view *view, const struct timeline *timeline)
{
    const double shortest_view = 0.001;
    double first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < timeline->slice_count; i++) {
        const struct slice *slice = &timeline->slices[i];
        if (slice->end >= view->from && slice->begin <= view->to) {
            first = fmin(first, slice->begin);
            last = fmax(last, slice->end);
        }
    }
    bool any = first <= last && view->from < view->to;
    view->from = fmax(view->from, first);
    view->to = fmax(fmin(view->to, last), view->from * (1 + 1e-12) + shortest_view);
    return any;
}
