#include "base/pool.h"

#include "base/memory.h"
#include "base/spinlock.h"

#include <string.h>

static struct depot {
    OWN_CACHE_LINE struct spinlock lock;
    struct magazine *stocked, *empty;
} depots[POOL_CLASSES];

// Leaves `given` (which may be null) at the depot and takes a magazine from `shelf`, if there is one.
static struct magazine *trade(struct depot *depot, struct magazine *given, struct magazine **shelf)
{
    spinlock_take(&depot->lock);
    if (given) {
        struct magazine **onto = given->count ? &depot->stocked : &depot->empty;
        given->next = *onto;
        *onto = given;
    }
    struct magazine *taken = shelf ? *shelf : NULL;
    if (taken)
        *shelf = taken->next;
    spinlock_drop(&depot->lock);
    return taken;
}

static struct magazine *empty_magazine(struct depot *depot, struct magazine *given)
{
    struct magazine *magazine = trade(depot, given, &depot->empty);
    return magazine ? magazine : allocate_lasting(sizeof *magazine);
}

static struct magazine *stocked_magazine(unsigned size_class, struct magazine *given)
{
    struct depot *depot = &depots[size_class];
    struct magazine *magazine = trade(depot, given, &depot->stocked);
    size_t size = (size_t)size_class * CACHE_LINE;
    if (magazine) {
        // Another core wrote these last, and fetching them together is far cheaper than one by one.
        for (size_t index = magazine->count; index--;)
            for (size_t offset = 0; offset < size; offset += CACHE_LINE)
                prefetch_for_write((char *)magazine->blocks[index] + offset);
        return magazine;
    }
    char *slab = allocate_lasting(POOL_MAGAZINE * size);
    magazine = empty_magazine(depot, NULL);
    while (magazine->count < POOL_MAGAZINE) {
        magazine->blocks[magazine->count] = slab + (POOL_MAGAZINE - 1 - magazine->count) * size;
        magazine->count++;
    }
    return magazine;
}

static struct magazine *load(struct pool_cache *cache, unsigned size_class, struct magazine *magazine)
{
    cache->spare[size_class] = cache->loaded[size_class];
    cache->loaded[size_class] = magazine;
    return magazine;
}

struct magazine *pool_refill(struct pool_cache *cache, unsigned size_class)
{
    struct magazine *spare = cache->spare[size_class];
    return load(cache, size_class, spare && spare->count ? spare : stocked_magazine(size_class, spare));
}

struct magazine *pool_make_room(struct pool_cache *cache, unsigned size_class)
{
    struct magazine *spare = cache->spare[size_class];
    bool has_room = spare && spare->count < POOL_MAGAZINE;
    return load(cache, size_class, has_room ? spare : empty_magazine(&depots[size_class], spare));
}

void pool_flush(struct pool_cache *cache)
{
    for (unsigned size_class = 1; size_class < POOL_CLASSES; size_class++) {
        trade(&depots[size_class], cache->loaded[size_class], NULL);
        trade(&depots[size_class], cache->spare[size_class], NULL);
    }
    memset(cache, 0, sizeof *cache);
}

// A thread that the child does not have may have been in the middle of a trade.
void pool_after_fork(void)
{
    memset(depots, 0, sizeof depots);
}
