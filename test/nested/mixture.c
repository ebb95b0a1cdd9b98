/* Random trees of regions, gangs and prioritised tasks, whose members wait for each other in every way. */
#include <errno.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdint.h>
#include <ulmt.h>
#include <unistd.h>

#include "check.h"

#pragma weak ulmt_gang_begin
#pragma weak ulmt_gang_end

enum { DEPTH = 4, MOST_CHILDREN = 4, DEFAULT_SEED = 1, DEFAULT_TREES = 25 };

static long guarded_count;

static uint64_t mix(uint64_t seed, uint64_t salt)
{
    seed = (seed ^ (seed >> 31) ^ salt) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return seed ^ (seed >> 29);
}

static int children_of(uint64_t seed)
{
    return 1 + (int)(mix(seed, 100) % MOST_CHILDREN);
}

static long leaves_of(uint64_t seed, int depth)
{
    long leaves = !depth;
    for (int child = 0; depth && child < children_of(seed); child++)
        leaves += leaves_of(mix(seed, child), depth - 1);
    return leaves;
}

static void leaf(uint64_t seed)
{
    int level = omp_get_level();
    if (seed % 16 == 0)
        errno = (int)(seed >> 40);
    if (seed % 16 == 1)
        usleep(20);
    for (volatile int step = (int)(seed >> 8 & 0x3fff); step; step--)
        ;
#pragma omp critical
    guarded_count++;
    if (seed % 16 == 0)
        CHECK_EQ(errno, (int)(seed >> 40));
    CHECK_EQ(omp_get_level(), level);
}

static void node(uint64_t seed, int depth);

static void as_tasks(uint64_t seed, int depth)
{
    for (int child = 0; child < children_of(seed); child++) {
#pragma omp task untied priority(mix(seed, 200 + child) % 3)
        node(mix(seed, child), depth - 1);
    }
    if (seed % 2) {
#pragma omp taskwait
    }
}

static void as_region(uint64_t seed, int depth, unsigned way)
{
    int size = children_of(seed), next = 0;
    atomic_int arrived = 0;
#pragma omp parallel num_threads(size)
    {
        int number = omp_get_thread_num();
        CHECK_EQ(omp_get_num_threads(), size);
        if (way == 0) {
            for (arrived++; arrived < size;)
                ;
        }
        if (way == 1) {
#pragma omp for ordered schedule(static, 1) nowait
            for (int i = 0; i < size; i++) {
#pragma omp ordered
                CHECK_EQ(next++, i);
            }
        }
        node(mix(seed, number), depth - 1);
        if (way == 2) {
#pragma omp barrier
        }
        CHECK_EQ(omp_get_thread_num(), number);
    }
}

static void node(uint64_t seed, int depth)
{
    unsigned kind = mix(seed, 300) % 8, way = mix(seed, 400) % 8;
    if (!depth) {
        leaf(seed);
    } else if (kind < 4) {
        as_tasks(seed, depth);
    } else if (kind == 4 && ulmt_gang_begin) {
        CHECK_EQ(ulmt_gang_begin(), ULMT_OK);
        as_region(seed, depth, way);
        CHECK_EQ(ulmt_gang_end(), ULMT_OK);
    } else {
        as_region(seed, depth, way);
    }
}

/* Arguments: the first seed, and how many trees. */
int main(int argc, char **argv)
{
    long first = argc > 2 ? atol(argv[1]) : DEFAULT_SEED, trees = argc > 2 ? atol(argv[2]) : DEFAULT_TREES;
    printf("first seed %ld\n", first);
    fflush(stdout);
    CHECK(!ulmt_gang_end || ulmt_gang_end() == ULMT_ERROR_STATE);
    omp_set_max_active_levels(DEPTH + 1);
    for (long seed = first; seed < first + trees; seed++) {
        long expected = guarded_count = 0;
#pragma omp parallel reduction(+ : expected)
        {
            uint64_t root = mix(seed, omp_get_thread_num());
            expected += leaves_of(root, DEPTH);
            node(root, DEPTH);
        }
        CHECK_EQ(guarded_count, expected);
    }
    return 0;
}
