// The scheduler as a whole: its start, forks and pauses.
#pragma once

#include "tool/ompt.h"

#include "sched/core/worker.h"

// Before trace_start, with libgomp's functions known. `linked` is as for tool_start.
void sched_start_tool(ompt_start_function *linked);
// Once, after options_load and trace_start, with libgomp's functions known. Handles fork and thread exit itself.
void sched_start(void (*refresh_objects)(void));
// Before a region, which may be in a child's fork handler that has come before ours.
void sched_catch_up_with_fork(void);
// omp_pause_resource: gives back the stacks and the threads that are not in use.
void sched_pause(void);
