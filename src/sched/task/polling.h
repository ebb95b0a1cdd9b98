// Yields and sleeps. A tied task keeps its thread through both, as on libgomp, except that a yield lets untied and more
// urgent tasks in.
#pragma once

#include "sched/core/team.h"

// May return on another member.
void task_yield(struct member *member);

// For a task that may be set aside. Sleepers wake ahead of tasks that have not started, and enough of them could keep
// those waiting for ever.
void task_yield_to_neglected(struct member *member);

enum sleep_outcome { SLEEP_IS_OVER, SLEEP_WAS_INTERRUPTED, SLEEP_MUST_BLOCK };
// For any thread. Suspends the running task until the deadline and frees its thread, if that is allowed.
enum sleep_outcome task_sleep_until(uint64_t deadline);
