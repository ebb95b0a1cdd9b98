// The recorded events, gathered by task: one task's events lie in the chunks of several threads.
#pragma once

#include "trace/events.h"

// A stretch, in nanoseconds since recording began.
struct stretch {
    uint64_t begin, end;
    uint32_t thread;
};

struct task_history {
    const struct event *creation;
    bool has_run;
    struct stretch first, last;
};

// Takes the result of events_stop. Returns false, having said why, if there is no memory.
bool history_gather(uint32_t ids);
// NULL if the task's creation was not recorded.
const struct task_history *history_of(uint32_t task);
struct stretch history_stretch(const struct event *event, uint32_t thread);
