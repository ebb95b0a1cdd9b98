#include "sched/queue/sorted.h"

#include "seeded.h"

#include <string.h>

enum { NODES = 200, MANY = 1 << 16 };

static struct sorted sorted;
static struct sorted_node nodes[MANY];

// The model: an array in the same order.
static struct sorted_node *order[NODES];
static int count;

// Few, so that many are equal, and from both ends of the range.
static struct sorted_key draw_key(unsigned *seed)
{
    return (struct sorted_key){(uint64_t)below(seed, 8) - 4, (uint64_t)below(seed, 4) - 2};
}

static int place_in_model(struct sorted_key key, bool before_equals)
{
    int place = 0;
    while (place < count && (order[place]->key.major < key.major ||
                             (order[place]->key.major == key.major && order[place]->key.minor < key.minor)))
        place++;
    while (!before_equals && place < count && memcmp(&order[place]->key, &key, sizeof key) == 0)
        place++;
    return place;
}

static void insert_or_remove(struct sorted_node *node, unsigned *seed)
{
    int place = 0;
    while (place < count && order[place] != node)
        place++;
    if (place < count) {
        sorted_remove(&sorted, node);
        memmove(order + place, order + place + 1, (size_t)(--count - place) * sizeof *order);
        return;
    }
    struct sorted_key key = draw_key(seed);
    bool before_equals = below(seed, 2);
    place = place_in_model(key, before_equals);
    sorted_insert(&sorted, node, key, before_equals);
    memmove(order + place + 1, order + place, (size_t)(count++ - place) * sizeof *order);
    order[place] = node;
}

// Walks the tree and the list in step. Returns the tree's height.
static int check_tree(const struct sorted_node *node, const struct sorted_node *parent, struct link **next)
{
    if (!node)
        return 0;
    int left = check_tree(node->children[0], node, next);
    REQUIRE(node->parent == parent && *next == &node->link);
    *next = node->link.next;
    int right = check_tree(node->children[1], node, next);
    return 1 + (left > right ? left : right);
}

static int checked_height(void)
{
    struct link *next = sorted.list.first;
    int height = check_tree(sorted.root, NULL, &next);
    REQUIRE(!next);
    return height;
}

Test(sorted, keeps_the_order_of_keys_and_of_equals)
{
    unsigned seed = test_seed();
    for (int step = 0; step < 20000; step++) {
        bool drains = count && step % 2000 >= 1500;
        insert_or_remove(drains ? order[below(&seed, count)] : &nodes[below(&seed, NODES)], &seed);
        struct link *link = sorted.list.first;
        for (int place = 0; place < count; place++, link = link->next)
            REQUIRE(link == &order[place]->link);
        REQUIRE(!link && sorted.list.last == (count ? &order[count - 1]->link : NULL));
        checked_height();
    }
}

// Each would turn a plain search tree into a list. A random tree of this size is about 40 high.
Test(sorted, stays_shallow_in_any_order_of_arrival)
{
    enum { RISING, FALLING, EQUAL_FIRST, EQUAL_LAST, MOST_HEIGHT = 100 };
    unsigned seed = test_seed();
    for (int way = RISING; way <= EQUAL_LAST; way++) {
        for (uint64_t i = 0; i < MANY; i++) {
            struct sorted_key key = {way == RISING ? i : way == FALLING ? ~i : 0, 0};
            sorted_insert(&sorted, &nodes[i], key, way == EQUAL_FIRST);
        }
        cr_assert_lt(checked_height(), MOST_HEIGHT);
        for (int i = 0; i < MANY; i++) {
            struct sorted_node *node = &nodes[below(&seed, MANY)];
            sorted_remove(&sorted, node);
            sorted_insert(&sorted, node, node->key, false);
        }
        cr_assert_lt(checked_height(), MOST_HEIGHT);
        while (sorted.list.first)
            sorted_remove(&sorted, CONTAINER_OF(sorted.list.first, struct sorted_node, link));
        cr_assert_null(sorted.root);
    }
}
