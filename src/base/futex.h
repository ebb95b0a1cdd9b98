#pragma once

#include "base/clock.h"
#include "base/compiler.h"
#include "base/system.h"

#include <linux/futex.h>

// Sleeps while the word holds `expected`, until the deadline at most. May return for no reason. Returns as the system
// call does.
static inline long futex_wait(atomic_uint *word, unsigned expected, uint64_t deadline)
{
    if (deadline == NEVER)
        return system_call(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, expected, 0);
    // A length, since gVisor restarts a wait for a point in time after a handler, where Linux ends it.
    struct timespec length = clock_timespec(clock_until(deadline));
    return system_call(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, expected, (long)&length);
}

// The kernel does the comparing, so the word need not be mapped.
static inline bool futex_word_is(const uint32_t *word, uint32_t value)
{
    return system_call6(SYS_futex, (long)word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, (long)word, value) == 0;
}

static inline void futex_wake(atomic_uint *word, int count)
{
    system_call(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, count, 0);
}
