/*
 * Walks a random tree with a task for each node. Below the root, a node has either no children or five, just under one
 * on average, so a few subtrees are huge and cannot be told from the rest in advance.
 */
#include "kernel.h"

enum { CHILDREN = 5, PARENTS_PER_THOUSAND = 196 };

static int steps;

static bool is_parent(uint64_t node)
{
    return node % 1000 < PARENTS_PER_THOUSAND;
}

static uint64_t child_of(uint64_t node, int position)
{
    return scramble(node + position + 1);
}

static uint64_t expected_sum(uint64_t node)
{
    uint64_t sum = expected_work((uint32_t)node, steps);
    for (int i = 0; is_parent(node) && i < CHILDREN; i++)
        sum += expected_sum(child_of(node, i));
    return sum;
}

static uint64_t visit(uint64_t node)
{
    uint64_t sum = work((uint32_t)node, steps), below[CHILDREN];
    if (!is_parent(node))
        return sum;
    for (int i = 0; i < CHILDREN; i++) {
#pragma omp task shared(below) TIEDNESS
        below[i] = visit(child_of(node, i));
    }
#pragma omp taskwait
    for (int i = 0; i < CHILDREN; i++)
        sum += below[i];
    return sum;
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "SUBTREES STEPS");
    int subtrees = parse_integer("SUBTREES", argv[1], 1, 10000000);
    steps = parse_integer("STEPS", argv[2], 0, INT_MAX);
    uint64_t *sums = allocate(subtrees, sizeof *sums);

    double start = start_clock();
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < subtrees; i++) {
#pragma omp task TIEDNESS
        sums[i] = visit(child_of(0, i));
    }
    report_time(start);

    for (int i = 0; i < subtrees; i++)
        verify(sums[i] == expected_sum(child_of(0, i)));
    free(sums);
    return 0;
}
