// What a member may run while bound tasks are suspended on it.
//
// Each such task's context is an anchor. Anchors form a chain in which each descends from the next, so the innermost
// alone decides: the member starts and resumes only its descendants, and under a lock's holder only what it waits for.
#pragma once

#include "sched/core/context.h"

// What the member may do while a bound task is suspended. An unbound one puts no limit on it.
enum wait_scope {
    SCOPE_DESCENDANTS, // a task scheduling point
    SCOPE_TEAM,        // a barrier
    SCOPE_NOTHING,     // a lock, or any other wait that is no scheduling point
};

enum refusal task_refusal_from_start(const struct task *task);
// Binds those tasks of the running context that are so by their code or by ULMT_TIED.
void examine_running_tasks(struct member *member);
// Why the running context may not be switched out for unrelated work, or NO_REFUSAL.
enum refusal context_refusal(struct member *member);
// Whether every task of the running context has declared that it keeps nothing per thread.
bool context_is_trusted(const struct member *member);
// The topmost bound task of the running context, or null.
struct task *topmost_bound_task(struct member *member);

// The running context is about to be suspended. `is_at_safe_point` spares the look at its frames.
void anchor_drop(struct member *member, enum wait_scope scope, bool is_at_safe_point);
void anchor_lift(struct member *member, struct context *context);

bool anchor_allows_task(const struct member *member, const struct task *task);
bool anchor_allows_context(const struct member *member, const struct context *context);
// Whether any suspended bound task holds a lock.
static inline bool anchor_holds_lock(const struct member *member)
{
    return member->anchor && member->anchor->allows_only_awaited;
}
