// Bound tasks, and what a member may run while they are suspended on it.
//
// Each such task's context is an anchor. Anchors form a chain in which each descends from the next, so the innermost
// alone decides: the member starts and resumes only its descendants, and under a lock's holder only what it waits for.
#pragma once

#include "sched/core/context.h"

enum refusal task_refusal_from_start(const struct task *task);
// Binds those tasks of the running context that are so by their code or by ULMT_TIED.
void examine_running_tasks(struct member *member);
// The same but for the topmost.
void examine_tasks_below(struct member *member);
// Why the running context may not be set aside, or NO_REFUSAL. Its frames are for the caller to judge.
enum refusal context_refusal(struct member *member);
// Whether every task of the running context has declared that it keeps nothing per thread.
bool context_is_trusted(const struct member *member);
// The topmost bound task of the running context, or null.
struct task *topmost_bound_task(struct member *member);

// The task that keeps the running context on its thread while it is suspended; null if it may be set aside.
// `is_at_safe_point` spares the look at its frames.
struct task *anchoring_task(struct member *member, bool is_at_safe_point);
// While the member is shared (claim.h), these two need the lock of its ready list, as do other threads for the next
// two.
void anchor_drop(struct member *member, struct task *task, bool allows_descendants);
void anchor_lift(struct member *member, struct context *context);

bool anchor_allows_task(const struct member *member, const struct task *task);
bool anchor_allows_context(const struct member *member, const struct context *context);

// Whether any suspended bound task holds a lock.
static inline bool anchor_holds_lock(const struct member *member)
{
    return member->anchor && member->anchor->allows_only_awaited;
}
