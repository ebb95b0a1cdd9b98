// Alarms that ask before they ring. A timer's signal would end a raw system call with EINTR, so a thread of ours keeps
// the time instead: the scheduler's monitor. It sends the signal only while the target runs, and else tries again.
#pragma once

#include "preempt/preempt.h"

// Has the target signalled at this time or soon after; NEVER takes that back. Safe in a handler.
void alarm_set(struct target *target, uint64_t due);
// The same, unless an earlier time is set. For any thread.
void alarm_set_by(struct target *target, uint64_t due);
// Whether a thread keeps the time.
bool alarms_are_kept(void);
// Has that thread look for newly loaded objects, which a handler cannot do.
void alarms_ask_for_refresh(void);
// Wakes that thread, unless it will be awake by then. Safe in a handler.
void alarms_wake_keeper(uint64_t due);

// For the keeper, and those who start and end it.
void alarms_set_kept(bool are_kept);
// Sends the signals that are due. Then calls `work`, and sleeps until the time that it returns, the next alarm or a
// wake-up.
void alarms_keep_once(uint64_t (*work)(void));
