// Ends another thread's system call with EINTR, although our handler asks for calls to be restarted.
#pragma once

#include "base/compiler.h"

#include <sys/types.h>
#include <ucontext.h>

// For a thread of our own that belongs to no team. Returns its id.
pid_t cut_allow(void);
// Has no effect unless that thread is blocked just now, nor if the id is 0. False if preemption is off.
bool cut_call(pid_t thread);
// From our handler.
void cut_if_allowed(ucontext_t *interrupted);
