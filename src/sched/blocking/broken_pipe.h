// A call's SIGPIPE is kept back until the call is over. Its handler must run on the task's thread, and may jump away.
#pragma once

#include "sched/core/context.h"

// Around system calls, on any thread. The second takes what the first returns, and the context whose call it is.
uint64_t broken_pipe_hold(void);
void broken_pipe_collect(uint64_t mask, struct context *context);
// For the task.
void broken_pipe_deliver(void);
