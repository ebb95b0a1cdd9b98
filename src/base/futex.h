#pragma once

#include "base/clock.h"
#include "base/compiler.h"
#include "base/system.h"

#include <linux/futex.h>

// Sleeps while the word holds `expected`, until the deadline at most. May return for no reason. Returns as the system
// call does.
static inline long futex_wait(atomic_uint *word, unsigned expected, uint64_t deadline)
{
    struct timespec until = clock_timespec(deadline);
    return system_call6(SYS_futex, (long)word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                        deadline == NEVER ? 0 : (long)&until, 0, FUTEX_BITSET_MATCH_ANY);
}

static inline void futex_wake(atomic_uint *word, int count)
{
    system_call(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, count, 0);
}
