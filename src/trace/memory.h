// Memory and sums for the recorders: no allocator, so that hooks may run in a signal handler.
#pragma once

#include "base/compiler.h"
#include "base/system.h"

#include <sys/mman.h>

// Zeroed, and backed by pages only where it is touched. Returns NULL on failure.
static inline void *pages_map(size_t size)
{
    long result = system_call6(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return result < 0 ? NULL : (void *)result;
}

static inline void pages_unmap(void *pages, size_t size)
{
    system_call(SYS_munmap, (long)pages, (long)size, 0, 0);
}

// Written by one thread; read by whichever thread ends the process.
typedef _Atomic uint64_t tally;

ALWAYS_INLINE void tally_add(tally *sum, uint64_t amount)
{
    store_relaxed(sum, load_relaxed(sum) + amount);
}

ALWAYS_INLINE void tally_raise(tally *most, uint64_t value)
{
    if (value > load_relaxed(most))
        store_relaxed(most, value);
}

// For a maximum that several threads write.
ALWAYS_INLINE void shared_raise(_Atomic uint64_t *most, uint64_t value)
{
    uint64_t seen = load_relaxed(most);
    while (value > seen && !atomic_compare_exchange_weak(most, &seen, value))
        continue;
}
