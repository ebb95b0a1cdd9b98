// A team's tasks that are on no stack, as far as they can be found.
#pragma once

#include "cli/status_records.h"

// Zero is empty.
struct pending {
    const struct task **urgent, **blocked; // copies: queued with a priority; with unmet dependences
    size_t urgent_count, blocked_count;
    long unfound;       // the incomplete children of the tasks seen, less all the tasks seen
    bool has_live_task; // an explicit one is queued or has started
    bool has_descendants, is_cut_short;
    void *visited;
};

size_t children_of(const struct task *task);
size_t queued_tasks(const struct seen_team *team);

// For each task on a stack of the team.
void pending_add_started(struct pending *pending, const struct task *task);
void pending_add_queues(struct pending *pending, const struct seen_team *team);
// After those: at least so many detached tasks have ended and await their events. Only if no task is changing hands.
size_t pending_detached(const struct pending *pending);
