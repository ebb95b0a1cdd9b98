// Replaces malloc, or else operator new with a cache for each thread. Blocks of one size take a while.
#include "allocator.h"

void *__libc_malloc(size_t size);

void (*while_allocating)(void);

#ifdef REPLACES_NEW
static _Thread_local volatile size_t cache;
#else
static volatile size_t cache;
#endif

void *allocate(size_t size)
{
    cache = size;
    if (size == SLOW_SIZE)
        while_allocating();
    return __libc_malloc(size);
}
