// For the statistics: which library or function has bound a task, or kept it from being preempted. Nothing here decides
// anything, and callers test `tracing` first.
#pragma once

#include "sched/core/worker.h"

// The task is bound by this cause from now on, or by none.
void blame_task(const struct member *member, struct task *task, cause_id cause);
// As a task starts. The scheduler itself asks only about tasks that stop.
void blame_from_start(const struct member *member, struct task *task);
// The running task has just been bound. `called` and `caller` are as in binding.h, or null.
void blame_binding(const struct member *member, enum refusal reason, const char *called, const void *caller);
// The same question is about to move a member of a nested team, or to bind the task that opened the team.
void blame_question_in_nest(const struct member *member, enum refusal reason, const char *called, const void *caller);
// From any thread: counts a refusal by what the member has published that it runs.
void blame_refusal(const struct member *member, enum refusal reason);
