// MPI copies a large message in small pieces, one for each test on either side. With a pause after each it would take a
// hundred times as long. No call tells that a copy is under way, but the length of the tests does. A wrong guess costs
// processor time or speed, and never a result.
#pragma once

#include "base/compiler.h"

struct timed_test {
    int (*test)(void *);
    void *argument;
    uint64_t quickest, aged_at;
};

enum test_outcome { TEST_PASSED, TEST_WORKED, TEST_IDLED };

struct timed_test timed_test_new(int (*test)(void *), void *argument);
// Tests once, or again and again for a few microseconds. `*now` is the time, before and after.
enum test_outcome timed_test_run(struct timed_test *test, bool is_burst, uint64_t *now);
