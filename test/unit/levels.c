#include "sched/queue/levels.h"

#include "seeded.h"

#include <limits.h>

enum { ITEMS = 100, STEPS = 64000 };

static struct item {
    struct link link;
    int priority, added_at; // a priority of 0 if it is absent
} items[ITEMS];

// Most lie next to a power of 64, where the trie gains a level.
static int draw_priority(unsigned *seed, int most_bits)
{
    long near = (1L << below(seed, most_bits + 1)) + below(seed, 5) - 2;
    return near < 1 ? 1 : near > INT_MAX ? INT_MAX : (int)near;
}

static void compare_with_search(const struct levels *levels, int limit)
{
    const struct item *best = NULL;
    for (const struct item *item = items; item < items + ITEMS; item++) {
        if (item->priority == 0 || item->priority > limit)
            continue;
        if (!best || item->priority > best->priority ||
            (item->priority == best->priority && item->added_at < best->added_at))
            best = item;
    }
    struct list *list = NULL;
    REQUIRE(levels_highest(levels, limit, &list) == (best ? best->priority : 0));
    REQUIRE(!best || list->first == &best->link);
}

// Returns the priority that has changed.
static int add_or_remove(struct levels *levels, unsigned *seed, int step)
{
    struct item *item = &items[below(seed, step % 1000 < 500 ? ITEMS : 3)];
    int priority = item->priority;
    if (priority) {
        levels_remove(levels, priority, &item->link);
        item->priority = 0;
        return priority;
    }
    *item = (struct item){.priority = draw_priority(seed, step / 2000), .added_at = step};
    levels_add(levels, item->priority, &item->link);
    return item->priority;
}

Test(levels, finds_the_oldest_of_the_highest_priority_within_a_limit)
{
    static struct levels levels;
    unsigned seed = test_seed();
    for (int step = 0; step < STEPS; step++) {
        add_or_remove(&levels, &seed, step);
        compare_with_search(&levels, INT_MAX);
        compare_with_search(&levels, draw_priority(&seed, 31) - 1);
    }
}

static void compare_with_count(const struct levels *levels, int priority)
{
    size_t count = 0;
    for (const struct item *item = items; item < items + ITEMS; item++)
        count += item->priority == priority;
    REQUIRE(levels_count_at(levels, priority) == count);
}

Test(levels, counts_the_items_of_any_priority)
{
    static struct levels levels;
    unsigned seed = test_seed();
    compare_with_count(&levels, 1);
    for (int step = 0; step < STEPS; step++) {
        int priority = add_or_remove(&levels, &seed, step);
        compare_with_count(&levels, priority);
        compare_with_count(&levels, priority | 1 << 30); // the same low digits, but too high for the trie at first
        compare_with_count(&levels, draw_priority(&seed, 31));
    }
}

Test(levels, grows_while_empty_and_empties_again)
{
    static struct levels levels;
    static const int priorities[] = {1, INT_MAX, 64, 63, 4096};
    struct list *list;
    for (size_t i = 0; i < COUNT_OF(priorities); i++) {
        levels_add(&levels, priorities[i], &items[0].link);
        cr_assert_eq(levels_highest(&levels, INT_MAX, &list), priorities[i]);
        cr_assert_eq(levels_highest(&levels, priorities[i] - 1, &list), 0);
        levels_remove(&levels, priorities[i], &items[0].link);
        cr_assert_eq(levels_highest(&levels, INT_MAX, &list), 0);
    }
}
