// Calls that can be abandoned: a jump from any deeper frame of the same stack, a signal handler's too, ends the call.
#pragma once

#include "base/compiler.h"

struct escape {
    void *stack_pointer;
};

// Returns true after a jump, with the floating-point modes as they were at the call.
HIDDEN bool escape_call(struct escape *escape, void (*function)(void *), void *argument);
_Noreturn void escape_jump(const struct escape *escape);
// Names the function that is told whenever an exception passes through an escape_call.
void escape_watch_exceptions(void (*on_exception)(void));
