#include "base/pool.h"

#include "seeded.h"

#include <string.h>

Test(pool, live_blocks_are_aligned_and_never_overlap)
{
    enum { BLOCKS = 3000, CACHES = 3 };
    static struct pool_cache caches[CACHES];
    static unsigned char *blocks[BLOCKS];
    unsigned seed = test_seed();
    for (int step = 0; step < 100000; step++) {
        int index = below(&seed, BLOCKS);
        unsigned size_class = 1 + (unsigned)index % (POOL_CLASSES - 1);
        size_t size = (size_t)size_class * CACHE_LINE;
        struct pool_cache *cache = &caches[below(&seed, CACHES)];
        if (blocks[index]) {
            REQUIRE(blocks[index][0] == index % 251 && memcmp(blocks[index], blocks[index] + 1, size - 1) == 0);
            pool_put(cache, size_class, blocks[index]);
            blocks[index] = NULL;
        } else {
            blocks[index] = pool_get(cache, size_class);
            REQUIRE((uintptr_t)blocks[index] % CACHE_LINE == 0);
            memset(blocks[index], index % 251, size);
        }
        if (step % 5000 == 0)
            pool_flush(cache);
    }
}

Test(pool, blocks_return_from_a_consumer_to_their_producer)
{
    static struct pool_cache producer, consumer;
    void *seen[8 * POOL_MAGAZINE];
    size_t distinct = 0;
    for (int step = 0; step < 20000; step++) {
        void *block = pool_get(&producer, 2);
        size_t i = 0;
        while (i < distinct && seen[i] != block)
            i++;
        REQUIRE(i < COUNT_OF(seen));
        seen[i] = block;
        distinct += i == distinct;
        pool_put(&consumer, 2, block);
    }
}

Test(pool, a_class_is_the_least_that_fits)
{
    cr_assert_eq(pool_class(1), 1);
    cr_assert_eq(pool_class(CACHE_LINE), 1);
    cr_assert_eq(pool_class(CACHE_LINE + 1), 2);
    cr_assert_eq(pool_class(POOL_LARGEST), POOL_CLASSES - 1);
}
