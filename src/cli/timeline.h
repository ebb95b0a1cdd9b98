// The events of traces, kept in the compact form that drawing needs. Times are in microseconds, as in the files.
#pragma once

#include "base/compiler.h"

#include <jansson.h>

// One trace. Its texts, like all here, are clean.
struct process {
    const char *file, *program;
    bool truncated;
    const char *signal; // that ended the run, or ""
    double end;         // of such a run; else 0
};

struct lane {
    const char *name;
    uint32_t process, thread;
};

// Tasks of one construct and priority.
struct series {
    char *name;
    int priority;
    bool implicit;
};

struct slice {
    double begin, end;
    uint32_t series, task, lane;
    bool preempted;
};

// A dependence, from the end of one task to the start of another.
struct arrow {
    double times[2];
    uint32_t lanes[2], tasks[2];
    bool complete;
};

enum { MOST_THREADS = 1 << 14 };
#define LATEST_TIME 1e15

struct timeline {
    struct process *processes;
    struct lane *lanes;
    struct series *series;
    struct slice *slices;
    struct arrow *arrows;
    size_t process_count, lane_count, series_count, slice_count, arrow_count;
    json_t *series_by_key;
    struct {
        const char *program;
        uint32_t lane_after[MOST_THREADS]; // each thread's lane plus one, or 0
        size_t bad_events;
        bool is_in_arrow;
    } reading; // about the trace that has not ended yet
};

void timeline_add_event(struct timeline *timeline, const json_t *event);
// The events since the last call are those of this file. Fails if any made no sense.
void timeline_end_process(struct timeline *timeline, const char *file, const json_t *heading);

struct view {
    double from, to; // infinite for the first and the last slice
};

bool view_holds(struct view view, const struct slice *slice);
// Narrows the view to the slices that it holds, and the end of a run that a signal ended, which may have hung.
// Returns false if there are no such slices.
bool view_fit(struct view *view, const struct timeline *timeline);
