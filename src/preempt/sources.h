// The choice among the sources of interrupts, and what stands in when one cannot be had.
#pragma once

#include "base/options.h"
#include "preempt/target.h"

#include <signal.h>

// Opens the source that ULMT_PREEMPT asks for, or the nearest that works.
void sources_open(void);
const char *sources_name(void);
// Attaches the calling thread to it, unless that has been done. In the handler, or while shut.
void sources_join(struct target *self);
// Whether a signal without our mark is ours all the same.
bool sources_may_have_sent(const struct target *self, const siginfo_t *info);

// The kernel has refused the thread a timer. Safe in a handler.
void sources_lack_timer(struct target *self, int error);
// Says what has gone wrong, and has a keeper of alarms started in place of such timers. Only where libc may be called.
void sources_mend(bool (*start_keeper)(void));
void sources_after_fork(void);

// Whether interrupts wait for a periodic tick.
static inline bool sources_tick(void)
{
    return options.preempt == PREEMPT_TIMER || options.preempt == PREEMPT_IBS;
}
