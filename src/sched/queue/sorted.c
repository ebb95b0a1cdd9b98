// A treap: a node lies above those that weigh less, and weights that look random keep it shallow.
#include "sched/queue/sorted.h"

enum { LEFT, RIGHT };

static uint64_t weight(const struct sorted_node *node)
{
    uint64_t bits = (uintptr_t)node * UINT64_C(0x9e3779b97f4a7c15);
    return (bits ^ bits >> 32) * UINT64_C(0xbf58476d1ce4e5b9);
}

static struct sorted_node **slot_of(struct sorted *sorted, const struct sorted_node *node)
{
    return node->parent ? &node->parent->children[node->parent->children[RIGHT] == node] : &sorted->root;
}

static void rotate_up(struct sorted *sorted, struct sorted_node *node)
{
    struct sorted_node *parent = node->parent;
    bool side = parent->children[RIGHT] == node;
    *slot_of(sorted, parent) = node;
    node->parent = parent->parent;
    parent->children[side] = node->children[!side];
    if (parent->children[side])
        parent->children[side]->parent = parent;
    node->children[!side] = parent;
    parent->parent = node;
}

void sorted_insert(struct sorted *sorted, struct sorted_node *node, struct sorted_key key, bool before_equals)
{
    struct sorted_node **slot = &sorted->root, *parent = NULL, *successor = NULL;
    while (*slot) {
        parent = *slot;
        bool side = before_equals ? key_is_before(parent->key, key) : !key_is_before(key, parent->key);
        successor = side == LEFT ? parent : successor;
        slot = &parent->children[side];
    }
    *node = (struct sorted_node){.key = key, .parent = parent};
    *slot = node;
    list_insert_before(&sorted->list, successor ? &successor->link : NULL, &node->link);
    while (node->parent && weight(node) > weight(node->parent))
        rotate_up(sorted, node);
}

void sorted_remove(struct sorted *sorted, struct sorted_node *node)
{
    struct sorted_node **children = node->children;
    while (children[LEFT] && children[RIGHT])
        rotate_up(sorted, children[weight(children[RIGHT]) > weight(children[LEFT])]);
    struct sorted_node *child = children[LEFT] ? children[LEFT] : children[RIGHT];
    *slot_of(sorted, node) = child;
    if (child)
        child->parent = node->parent;
    list_remove(&sorted->list, &node->link);
}
