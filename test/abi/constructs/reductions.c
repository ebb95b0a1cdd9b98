/* Task reductions on taskgroups, regions and worksharing constructs. */
#include "support.h"

enum { COUNT = 300, SUM = COUNT * (COUNT - 1) / 2 };

struct tally {
    _Alignas(128) long total;
    const struct tally *original;
};

static void start_tally(struct tally *copy, const struct tally *original)
{
    *copy = (struct tally){0, original};
}

#pragma omp declare reduction(tally                                                                                    \
                              : struct tally                                                                           \
                              : omp_out.total += omp_in.total) initializer(start_tally(&omp_priv, &omp_orig))

/* The priorities make preemption try to break into the update. */
static void add_slowly(long *sum, int amount)
{
    long before = *sum;
    for (volatile int spin = 0; spin < 500; spin++)
        continue;
    *sum = before + amount;
}

static void nest_taskgroups(void)
{
    long outer = 1, inner = 2, array[3] = {0};
#pragma omp taskgroup task_reduction(+ : outer, array)
    {
#pragma omp taskgroup task_reduction(+ : inner)
#pragma omp taskgroup
        for (int i = 0; i < COUNT; i++) {
#pragma omp task in_reduction(+ : outer, inner, array) priority(i % 3) untied
            {
                add_slowly(&outer, i);
                array[i % 3]++;
#pragma omp task in_reduction(+ : inner) priority(i % 5)
                add_slowly(&inner, i);
            }
        }
        CHECK_EQ(inner, 2 + SUM);
    }
    CHECK_EQ(outer, 1 + SUM);
    CHECK_EQ(array[2], COUNT / 3);
}

static void find_the_original(void)
{
    struct tally tally = {0}, *original = &tally;
#pragma omp taskgroup task_reduction(tally : tally)
    for (int i = 0; i < COUNT; i++) {
#pragma omp task in_reduction(tally : tally)
#pragma omp task in_reduction(tally : tally)
        {
            CHECK(tally.original == original);
            tally.total += i;
        }
    }
    CHECK_EQ(tally.total, SUM);
}

static void reduce_over_a_region(void)
{
    long sum = 0, members = 0;
#pragma omp parallel reduction(task, + : sum) reduction(+ : members)
    {
        members++;
        sum++;
        for (int i = 0; i < COUNT; i++) {
#pragma omp task in_reduction(+ : sum)
            sum += i;
        }
    }
    CHECK_EQ(sum, members * (SUM + 1));
}

static long shared_sum;

static void reduce_over_worksharing(void)
{
#pragma omp single
    shared_sum = 0;
#pragma omp for reduction(task, + : shared_sum) schedule(dynamic, 7)
    for (int i = 0; i < COUNT; i++) {
#pragma omp task in_reduction(+ : shared_sum)
        shared_sum += i;
    }
    CHECK_EQ(shared_sum, SUM);
#pragma omp barrier
#pragma omp scope reduction(task, + : shared_sum)
    for (int round = 0; round < 20; round++) { /* the scope outlasts the records of many constructs */
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 5; i++) {
#pragma omp task in_reduction(+ : shared_sum)
            shared_sum++;
        }
    }
    CHECK_EQ(shared_sum, SUM + 100);
}

int main(void)
{
    in_every_place(nest_taskgroups);
    in_every_place(find_the_original);
    in_every_place(reduce_over_a_region);
    omp_set_dynamic(1); /* the team may now be smaller than was asked for */
    reduce_over_a_region();
    omp_set_dynamic(0);
    reduce_over_worksharing();
#pragma omp parallel
    reduce_over_worksharing();
    return 0;
}
