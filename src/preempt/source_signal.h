// Signals and timers that carry our mark, which tells them from the program's.
#pragma once

#include "base/compiler.h"

#include <signal.h>
#include <sys/types.h>

enum signal_purpose { SIGNAL_FOREIGN, SIGNAL_KICK, SIGNAL_HEARTBEAT };

enum signal_purpose signal_purpose_of(const siginfo_t *info);
// What signal_source.kick sends.
const siginfo_t *signal_for_kicks(void);

// Returns a timer that signals the thread, or minus an error number.
int signal_timer_create(clockid_t clock, pid_t thread, enum signal_purpose purpose);
// A delay of zero stops it.
void signal_timer_set(int timer, uint64_t delay, uint64_t period);
void signal_timer_delete(int timer);
