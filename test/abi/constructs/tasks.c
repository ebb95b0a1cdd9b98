/* The clauses of `task`, and the constructs that wait for tasks. */
#include "support.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#define COPY_OF_SIZE(size, alignment)                                                                                  \
    do {                                                                                                               \
        struct {                                                                                                       \
            _Alignas(alignment) unsigned char bytes[size];                                                             \
        } value;                                                                                                       \
        memset(&value, 7, sizeof value);                                                                               \
        _Pragma("omp task firstprivate(value)") check_copy(&value, sizeof value, alignment);                           \
        memset(&value, 0, sizeof value);                                                                               \
    } while (0)

__attribute__((noipa)) static void check_copy(const void *copy, size_t size, size_t alignment)
{
    CHECK_EQ((uintptr_t)copy % alignment, 0);
    for (size_t i = 0; i < size; i++)
        CHECK_EQ(((const unsigned char *)copy)[i], 7);
}

static void copy_firstprivate(void)
{
    COPY_OF_SIZE(1, 1);
    COPY_OF_SIZE(12, 4);
    COPY_OF_SIZE(64, 8);
    COPY_OF_SIZE(72, 8);
    COPY_OF_SIZE(64, 64);
    COPY_OF_SIZE(256, 256);
    COPY_OF_SIZE(4096, 4096);
    COPY_OF_SIZE(100000, 16);
    for (int length = 1; length < 3000; length *= 3) {
        char array[length];
        memset(array, 7, sizeof array);
#pragma omp task firstprivate(array) if (length % 2)
        check_copy(array, sizeof array, 1);
        memset(array, 0, sizeof array);
    }
#pragma omp taskwait
}

static void run_undeferred(void)
{
    int ran = 0, own = 1;
#pragma omp task if (0) shared(ran) firstprivate(own)
    ran = ++own;
    CHECK_EQ(ran, 2);
    CHECK_EQ(own, 1);
}

static void include_children_of_final(void)
{
    CHECK(!omp_in_final());
#pragma omp task final(1) mergeable
    {
        CHECK(omp_in_final());
        int depth = 0;
#pragma omp task shared(depth)
        {
#pragma omp task shared(depth) untied
            depth = 1 + omp_in_final();
        }
        CHECK_EQ(depth, 2);
    }
#pragma omp task if (0)
    CHECK(!omp_in_final());
#pragma omp taskwait
}

static void spread(int depth, atomic_int *leaves)
{
    if (depth == 0)
        ++*leaves;
    for (int i = 0; depth > 0 && i < 3; i++) {
#pragma omp task priority(i) if (i != 1)
        spread(depth - 1, leaves);
    }
}

static void wait_for_descendants(void)
{
    atomic_int leaves = 0;
#pragma omp taskgroup
    spread(6, &leaves);
    CHECK_EQ(leaves, 729);
}

static void accept_any_priority(void)
{
    static const volatile int priorities[] = {0, 1, 100, 101, 2147483647};
    atomic_int ran = 0;
    for (int i = 0; i < 5; i++) {
#pragma omp task priority(priorities[i]) shared(ran)
        {
#pragma omp taskyield
            ran++;
        }
    }
#pragma omp taskwait
    CHECK_EQ(ran, 5);
}

static void complete_at_barriers(void)
{
    atomic_int leaves = 0;
#pragma omp parallel
    for (int round = 1; round <= 3; round++) {
        spread(3, &leaves);
#pragma omp barrier
        CHECK_EQ(leaves, round * 27 * omp_get_num_threads());
#pragma omp barrier
    }
}

int main(void)
{
    int ran = 0;
#pragma omp task shared(ran)
    ran = 1;
    CHECK_EQ(ran, 1); /* outside any region a task runs at once */

    in_every_place(copy_firstprivate);
    in_every_place(run_undeferred);
    in_every_place(include_children_of_final);
    in_every_place(wait_for_descendants);
    in_every_place(accept_any_priority);
    complete_at_barriers();
    return 0;
}
