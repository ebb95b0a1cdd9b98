#include "base/memory.h"

#include "base/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

// Every lasting block is chained from here, so that leak checkers see it however its users refer to it.
static _Atomic(void *) lasting_blocks;

void *allocate_aligned(size_t size, size_t alignment)
{
    int saved_errno = errno;
    void *block = aligned_alloc(alignment, align_up(size, alignment));
    if (!block)
        fatal("out of memory: %zu more bytes were needed", size);
    errno = saved_errno;
    return block;
}

void *allocate_zeroed(size_t size)
{
    return memset(allocate_aligned(size, CACHE_LINE), 0, size);
}

void *allocate_lasting(size_t size)
{
    void **block = allocate_zeroed(CACHE_LINE + size);
    *block = atomic_exchange(&lasting_blocks, block);
    return (char *)block + CACHE_LINE;
}
