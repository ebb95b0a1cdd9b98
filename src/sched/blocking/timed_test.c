#include "sched/blocking/timed_test.h"

#include "base/timing.h"

enum { WORK_FACTOR = 8 }; // times the quickest

struct timed_test timed_test_new(int (*test)(void *), void *argument)
{
    return (struct timed_test){test, argument, .quickest = WARM_TEST_COST / 2};
}

static bool grow_older(struct timed_test *test, uint64_t now)
{
    if (!test->aged_at)
        test->aged_at = now;
    if (now - test->aged_at < QUICKEST_TEST_LIFE)
        return false;
    test->quickest = 2 * test->quickest;
    test->aged_at = now;
    return true;
}

enum test_outcome timed_test_run(struct timed_test *test, bool is_burst, uint64_t *now)
{
    uint64_t start = *now, longest = 0, burst = is_burst ? TEST_BURST : 0;
    uint64_t search = grow_older(test, start) && is_burst ? QUICK_TEST_SEARCH : burst;
    for (bool is_first = true;; is_first = false) {
        if (test->test(test->argument))
            return TEST_PASSED;
        uint64_t before = *now;
        *now = clock_now();
        uint64_t length = *now - before;
        test->quickest = earlier_of(test->quickest, length);
        if (length >= (is_first ? TEST_COST : WARM_TEST_COST))
            longest = later_of(longest, length);
        // A long first one may only have found the caches cold.
        if (*now - start >= (length < WARM_TEST_COST ? burst : search) && !(is_first && longest))
            break;
    }
    return longest / WORK_FACTOR > test->quickest ? TEST_WORKED : TEST_IDLED;
}
