// Random numbers for the property tests. TEST_SEED chooses another sequence.
#pragma once

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

static inline unsigned test_seed(void)
{
    const char *text = getenv("TEST_SEED");
    unsigned seed = text ? (unsigned)strtoul(text, NULL, 10) : 1;
    printf("%s: seed %u\n", criterion_current_test->name, seed);
    return seed;
}

static inline int below(unsigned *seed, int limit)
{
    return rand_r(seed) % limit;
}

// Criterion reports each of its assertions to another process, which is too slow for a loop.
#define REQUIRE(condition)                                                                                             \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            cr_assert_fail(#condition);                                                                                \
    } while (0)
