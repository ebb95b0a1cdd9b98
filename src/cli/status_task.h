// What the tasks on one context do, in words.
#pragma once

#include "cli/status_pending.h"

struct subject {
    const struct context *context;    // addresses in the process
    struct task *const *top;          // the field that names its topmost task
    const struct seen_thread *thread; // that runs it; null if none does
    bool is_covered;                  // another context lies on its stack
    bool has_stopped_fiber;           // without a thread or a cover: whether the fiber's stack pointer is good
};

// Lines, of which all but the first are indented. Null if the tasks changed while they were being read.
// Adds them to `pending`.
const char *describe_tasks(struct subject subject, struct pending *pending);
// "task f, priority 2".
const char *title_of(const struct task *task);
// For a thread that runs no task.
const char *describe_thread(const struct seen_thread *thread);
// For a team whose first member has left its region.
const char *describe_end_of_region(const struct seen_team *team);

// "1 child", "2 children".
const char *counted(size_t count, const char *one, const char *several);
