/* Taskloops cover each iteration once, in tasks of the sizes that their clauses ask for. */
#include "support.h"

#include <limits.h>
#include <stdatomic.h>

enum { MOST = 200 };

struct record {
    atomic_int visits[MOST];
    atomic_int sizes[MOST]; /* of each task, by its first iteration */
};

static void visit(struct record *record, int *first, int iteration)
{
    if (*first < 0)
        *first = iteration;
    record->visits[iteration]++;
    record->sizes[*first]++;
}

/* Returns the number of tasks. The last may be smaller than `least` if `is_strict`. */
static int check_record(struct record *record, int count, int least, int most, int is_strict)
{
    int tasks = 0;
    for (int i = 0; i < MOST; i++) {
        CHECK_EQ(record->visits[i], i < count);
        int size = record->sizes[i];
        tasks += size > 0;
        CHECK(size <= most);
        CHECK(size == 0 || size >= least || size == count || (is_strict && i + size == count));
    }
    return tasks;
}

static void divide_by(int count, int amount)
{
    int first = -1;
    struct record grains = {0}, strict = {0}, numbered = {0};
#pragma omp taskloop grainsize(amount) firstprivate(first) shared(grains)
    for (int i = 0; i < count; i++)
        visit(&grains, &first, i);
    check_record(&grains, count, amount, 2 * amount - 1, 0);

#pragma omp taskloop grainsize(strict : amount) firstprivate(first) shared(strict) untied priority(1)
    for (int i = 3 * count; i > 0; i -= 3)
        visit(&strict, &first, count - i / 3);
    check_record(&strict, count, amount, amount, 1);

#pragma omp taskloop num_tasks(amount) firstprivate(first) shared(numbered) nogroup if (amount % 2)
    for (int i = -5; i < 7 * count - 8; i += 7)
        visit(&numbered, &first, (i + 5) / 7);
#pragma omp taskwait
    CHECK_EQ(check_record(&numbered, count, count / amount, count / amount + 1, 0), amount < count ? amount : count);
}

static void divide_as_asked(void)
{
    static const int counts[] = {0, 1, 2, 7, 64, 199}, amounts[] = {1, 2, 3, 10, 50, 300};
    for (int i = 0; i < 6; i++) {
        for (int j = 0; j < 6; j++)
            divide_by(counts[i], amounts[j]);
    }
}

static void reach_the_ends_of_types(void)
{
    static volatile unsigned long long top = ULLONG_MAX;
    static volatile long bottom = LONG_MIN;
    atomic_int visits = 0;
    unsigned long long last = 0;
#pragma omp taskloop shared(visits) lastprivate(last) num_tasks(7)
    for (unsigned long long i = top - 100; i < top; i++) {
        visits++;
        last = i;
    }
    CHECK(last == top - 1);
#pragma omp taskloop shared(visits) grainsize(9)
    for (unsigned long long i = top; i > top - 200; i -= 2)
        visits++;
#pragma omp taskloop shared(visits)
    for (long i = bottom + 100; i > bottom; i--)
        visits++;
    CHECK_EQ(visits, 300);
}

static void reduce_over(int count)
{
    long sum = 5;
#pragma omp taskloop reduction(+ : sum) grainsize(3)
    for (int i = 1; i <= count; i++) {
#pragma omp task in_reduction(+ : sum)
        sum += i;
        sum += i;
    }
    CHECK_EQ(sum, 5 + count * (count + 1));
}

static void reduce(void)
{
    static volatile int none = 0;
    reduce_over(none);
    reduce_over(500);
}

int main(void)
{
    in_every_place(divide_as_asked);
    in_every_place(reach_the_ends_of_types);
    in_every_place(reduce);
    return 0;
}
