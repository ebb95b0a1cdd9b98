// The parts of `ulmt report`. They print on standard output.
#pragma once

#include "base/compiler.h"

#include <jansson.h>

// How each part's output begins, for file_may_be_replaced.
#define TABLES_OPENING "*, process *\nWork *, span *, parallelism *, peak stacks "
#define SVG_OPENING "<svg xmlns=\"*\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#24292f\">\n<rect "
#define HTML_OPENING "<!DOCTYPE html>\n<html *<title>libulmt timeline</title>\n"

void print_statistics(json_t *statistics);

// Tasks of one construct and priority. Times are in microseconds, as in the file.
struct series {
    char *name;
    int priority;
    bool implicit;
};

struct slice {
    double begin, end;
    uint32_t series, task;
    uint16_t lane;
    bool preempted;
};

struct arrow {
    double times[2];
    uint16_t lanes[2];
    bool complete;
};

enum { MOST_LANES = 1 << 14 };

struct timeline {
    char *program;
    char *lane_names[MOST_LANES]; // NULL for a lane that does not exist
    struct series *series;
    struct slice *slices;
    struct arrow *arrows;
    size_t series_count, slice_count, arrow_count;
    json_t *series_by_key;
    size_t bad_events;
    bool truncated;
};

// An item_handler for the events of a trace.
void timeline_add_event(json_t *event, void *timeline);

struct view {
    double from, to; // infinite for the first and the last slice
    bool html;
};

// Narrows the view to the slices that it holds. Returns false if there are none.
bool view_fit(struct view *view, const struct timeline *timeline);
void draw_timeline(const struct timeline *timeline, struct view view);
