// Tasks that wait for something which can only be polled.
#pragma once

#include "sched/blocking/blocked.h"

// For a task that may give way. Returns once a call of `test` has returned other than 0, and makes none after that.
// False if the task cannot be suspended. The first call, if any, comes from the task.
bool task_wait_for_test(int (*test)(void *), void *argument);
void tests_after_fork(void);
