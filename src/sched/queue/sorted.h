// A list that is kept in the order of its keys, with a search tree over it so that an insertion need not walk the list.
// The caller locks.
#pragma once

#include "base/list.h"

struct sorted_key {
    uint64_t major, minor;
};

struct sorted_node {
    struct link link;
    struct sorted_key key;
    struct sorted_node *parent, *children[2];
};

// Zero is empty.
struct sorted {
    struct list list;
    struct sorted_node *root;
};

static inline bool key_is_before(struct sorted_key one, struct sorted_key other)
{
    return one.major != other.major ? one.major < other.major : one.minor < other.minor;
}

void sorted_insert(struct sorted *sorted, struct sorted_node *node, struct sorted_key key, bool before_equals);
void sorted_remove(struct sorted *sorted, struct sorted_node *node);
