#include "sched/queue/levels.h"

#include "base/memory.h"

// The least height holds the priorities that most programs use, and its loops are unrolled.
enum { DIGIT_BITS = 6, WAYS = 1 << DIGIT_BITS, LEAST_HEIGHT = 2, MOST_HEIGHT = 6 };

struct level_node {
    uint64_t used;
    struct level_node *next_spare;
    union {
        struct level_node *child; // valid if its bit is set
        struct {                  // at the lowest height
            struct list list;
            size_t length;
        };
    } ways[WAYS];
};

static unsigned digit(int priority, unsigned height)
{
    return ((unsigned)priority >> (DIGIT_BITS * (height - 1))) % WAYS;
}

static uint64_t bit(unsigned way)
{
    return UINT64_C(1) << way;
}

static bool fits(int priority, unsigned height)
{
    return ((uint64_t)priority >> (DIGIT_BITS * height)) == 0;
}

static struct level_node *new_node(struct levels *levels)
{
    struct level_node *node = levels->spare;
    if (!node)
        return allocate_lasting(sizeof *node);
    levels->spare = node->next_spare;
    return node;
}

static void grow_to_hold(struct levels *levels, int priority)
{
    if (!levels->root) {
        levels->root = new_node(levels);
        levels->height = LEAST_HEIGHT;
    }
    for (; !fits(priority, levels->height); levels->height++) {
        if (!levels->root->used)
            continue;
        struct level_node *above = new_node(levels);
        above->used = bit(0);
        above->ways[0].child = levels->root;
        levels->root = above;
    }
}

ALWAYS_INLINE void add(struct levels *levels, unsigned root_height, int priority, struct link *link)
{
    struct level_node *node = levels->root;
    for (unsigned height = root_height; height > 1; height--) {
        unsigned way = digit(priority, height);
        if (!(node->used & bit(way)))
            node->ways[way].child = new_node(levels);
        node->used |= bit(way);
        node = node->ways[way].child;
    }
    unsigned way = digit(priority, 1);
    if (!(node->used & bit(way))) {
        node->ways[way].list = (struct list){0};
        node->ways[way].length = 0;
    }
    node->ways[way].length++;
    node->used |= bit(way);
    list_append(&node->ways[way].list, link);
    levels->count++;
    if (priority > levels->top) {
        levels->top = priority;
        levels->top_list = &node->ways[way].list;
    }
}

NEVER_INLINE static void add_at_any_height(struct levels *levels, int priority, struct link *link)
{
    grow_to_hold(levels, priority);
    add(levels, levels->height, priority, link);
}

void levels_add(struct levels *levels, int priority, struct link *link)
{
    if (likely(levels->height == LEAST_HEIGHT && fits(priority, LEAST_HEIGHT)))
        add(levels, LEAST_HEIGHT, priority, link);
    else
        add_at_any_height(levels, priority, link);
}

static unsigned highest_way(uint64_t ways)
{
    return WAYS - 1 - (unsigned)__builtin_clzll(ways);
}

// `digits` are those above the node's height.
ALWAYS_INLINE void find_top_below(struct levels *levels, struct level_node *node, unsigned height, unsigned digits)
{
    for (; height > 1; height--) {
        digits = digits * WAYS + highest_way(node->used);
        node = node->ways[digits % WAYS].child;
    }
    levels->top = (int)(digits * WAYS + highest_way(node->used));
    levels->top_list = &node->ways[highest_way(node->used)].list;
}

ALWAYS_INLINE void drop_level(struct levels *levels, unsigned root_height, int priority, struct level_node *const *path)
{
    for (unsigned height = 1; height <= root_height; height++) {
        struct level_node *node = path[height];
        node->used &= ~bit(digit(priority, height));
        if (node->used) {
            if (priority == levels->top)
                find_top_below(levels, node, height, (unsigned)((uint64_t)priority >> (DIGIT_BITS * height)));
            return;
        }
        if (height < root_height) {
            node->next_spare = levels->spare;
            levels->spare = node;
        }
    }
    levels->top = 0;
}

ALWAYS_INLINE void take_out(struct levels *levels, unsigned root_height, int priority, struct link *link)
{
    struct level_node *path[MOST_HEIGHT + 1];
    struct level_node *node = levels->root;
    for (unsigned height = root_height; height > 1; height--) {
        path[height] = node;
        node = node->ways[digit(priority, height)].child;
    }
    path[1] = node;
    struct list *list = &node->ways[digit(priority, 1)].list;
    list_remove(list, link);
    node->ways[digit(priority, 1)].length--;
    levels->count--;
    if (!list->first)
        drop_level(levels, root_height, priority, path);
}

void levels_remove(struct levels *levels, int priority, struct link *link)
{
    if (likely(levels->height == LEAST_HEIGHT))
        take_out(levels, LEAST_HEIGHT, priority, link);
    else
        take_out(levels, levels->height, priority, link);
}

// `prefix` holds the digits above this height. Without `is_limited`, the limit's digits no longer apply.
static int highest_below(struct level_node *node, unsigned height, unsigned prefix, int limit, bool is_limited,
                         struct list **list)
{
    unsigned last_way = is_limited ? digit(limit, height) : WAYS - 1;
    for (uint64_t ways = node->used & (bit(last_way) | (bit(last_way) - 1)); ways;) {
        unsigned way = highest_way(ways);
        unsigned digits = prefix * WAYS + way;
        if (height == 1) {
            *list = &node->ways[way].list;
            return (int)digits;
        }
        int found =
            highest_below(node->ways[way].child, height - 1, digits, limit, is_limited && way == last_way, list);
        if (found)
            return found;
        ways &= ~bit(way);
    }
    return 0;
}

int levels_highest(const struct levels *levels, int limit, struct list **list)
{
    if (limit >= levels->top) {
        *list = levels->top_list;
        return levels->top;
    }
    if (limit <= 0)
        return 0;
    return highest_below(levels->root, levels->height, 0, limit, fits(limit, levels->height), list);
}

size_t levels_count_at(const struct levels *levels, int priority)
{
    const struct level_node *node = fits(priority, levels->height) ? levels->root : NULL;
    for (unsigned height = levels->height; node && (node->used & bit(digit(priority, height))); height--) {
        if (height == 1)
            return node->ways[digit(priority, 1)].length;
        node = node->ways[digit(priority, height)].child;
    }
    return 0;
}
