// A context is a stack with the tasks on it: the micro-thread. Its record is never freed.
#pragma once

#include "ctx/fiber.h"
#include "sched/team.h"

enum context_state { CONTEXT_RUNNING, CONTEXT_WAITING, CONTEXT_READY };

struct context {
    struct fiber fiber;
    // (The scheduler's fields follow.)
};

// From any thread, at any time: a context that does not wait is left alone, and one that does checks its wait again.
void context_wake(struct context *context);
