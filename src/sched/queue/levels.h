// Lists of tasks by priority, in a trie of 64-way bitmaps: the cost depends on the size of the highest priority, not
// on how many are in use. The caller locks.
#pragma once

#include "base/list.h"

struct level_node;

// Zero is empty.
struct levels {
    struct level_node *root, *spare;
    unsigned height;
    int top; // the highest priority in use, or 0
    struct list *top_list;
    size_t count;
};

void levels_add(struct levels *levels, int priority, struct link *link);
void levels_remove(struct levels *levels, int priority, struct link *link);
// The highest priority in use that is at most `limit`, and its list. 0 if there is none.
int levels_highest(const struct levels *levels, int limit, struct list **list);
size_t levels_count_at(const struct levels *levels, int priority);
