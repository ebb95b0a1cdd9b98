// What the kernel knows of another thread of this process. Safe in a handler.
#pragma once

#include "base/compiler.h"

#include <sys/types.h>

// In nanoseconds; 0 if this process has no such thread.
uint64_t thread_processor_time(pid_t thread);
// Whether it waits in the kernel, as opposed to running or lacking a processor. Under a microsecond if it runs.
bool thread_is_blocked(pid_t thread);
// The same, but true where the kernel does not tell.
bool thread_may_be_blocked(pid_t thread);
