// The creator's bounds. Programs size their memory and descriptors by how far libgomp lets a creator run ahead.
//
// Past 64 ready tasks for each thread, counted for each priority and with those that are set aside, the creator runs
// the new task itself: an older one may be waiting for it. Tasks that wait for a dependence have a larger bound. In a
// program that has asked, the monitor doubles both while all tasks only wait. In any program the second creeps up
// while no child completes.
#pragma once

#include "sched/core/team.h"

// For a new task that is ready. Spends one of the member's `rooms`, or else counts.
bool throttle_has_room(struct member *member, const struct task *task);
// Returns once the task has ended, or the bound has grown; perhaps on another member.
struct member *throttle_run_new(struct member *member, struct task *task);
// For a new task with dependences, before they are submitted: whether it must be undeferred, as it would be on libgomp.
bool throttle_has_backlog(struct member *member, const struct task *task);
void throttle_run_undeferred(struct member *member, struct task *task);
// For a new task that waits for a dependence. Returns the member, which may be another.
struct member *throttle_catch_up(struct member *member);

size_t throttle_size_of(struct task *child);
// The running task helps with its children while it has too many of that size.
void throttle_children(struct member *member, size_t child_size);
