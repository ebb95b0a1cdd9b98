// What must have happened by now, judged from the program's own records alone.
#include "program.h"

void note_creation(struct node *node)
{
    node->pending = 1 + node->detached;
    node->region->pending[node->phase] += 1 + node->detached;
}

void check_predecessors(const struct node *youngest, struct accesses accesses)
{
    for (const struct node *sibling = youngest; sibling; sibling = sibling->elder) {
        struct accesses earlier = sibling->accesses;
        bool precedes = (earlier.writes & (accesses.reads | accesses.writes | accesses.exclusive)) ||
                        (earlier.reads & (accesses.writes | accesses.exclusive)) ||
                        (earlier.exclusive & (accesses.reads | accesses.writes));
        CHECK(!precedes || sibling->pending == 0);
    }
}

// Of two tasks that exclude each other, the younger looks for the elder as it starts and as it ends.
static void check_exclusion(const struct node *node)
{
    for (const struct node *sibling = node->elder; sibling && node->accesses.exclusive; sibling = sibling->elder)
        CHECK(!(sibling->accesses.exclusive & node->accesses.exclusive) || sibling->progress != RUNNING);
}

void note_start(struct node *node)
{
    CHECK_EQ(atomic_exchange(&node->progress, RUNNING), CREATED);
    check_predecessors(node->elder, node->accesses);
    check_exclusion(node);
}

void note_fulfilment(struct node *node)
{
    CHECK(node->pending-- > 0);
    node->region->pending[node->phase]--;
}

void note_end(struct node *node)
{
    check_exclusion(node);
    CHECK_EQ(atomic_exchange(&node->progress, ENDED), RUNNING);
    note_fulfilment(node);
}

void check_children(const struct node *parent)
{
    for (const struct node *child = parent->youngest_child; child; child = child->elder)
        CHECK_EQ(child->pending, 0);
}

// Those through the children that are younger than the given one.
void check_descendants(const struct node *parent, const struct node *older_child)
{
    for (const struct node *child = parent->youngest_child; child != older_child; child = child->elder) {
        CHECK_EQ(child->pending, 0);
        check_descendants(child, NULL);
    }
}

void check_barrier(const struct region *region, int phase)
{
    CHECK_EQ(region->arrived[phase], region->size);
    CHECK_EQ(region->pending[phase], 0);
}
