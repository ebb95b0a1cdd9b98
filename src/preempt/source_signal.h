// Signals and timers that carry our mark, which tells them from the program's.
#pragma once

#include "base/compiler.h"

#include <signal.h>
#include <sys/types.h>

bool signal_is_marked(const siginfo_t *info);
// What signal_source.kick sends.
const siginfo_t *signal_for_kicks(void);

// Returns a timer that signals the thread, or minus an error number.
int signal_timer_create(pid_t thread);
