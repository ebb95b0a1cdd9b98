/* Every construct that a team can meet gives the sequential answer. */
#include "shapes.h"

#define PRAGMA(text) _Pragma(#text)

static void expect_hits(struct shared *shared, int hits)
{
#pragma omp barrier
    for (int i = 0; i < ITERATIONS; i++)
        CHECK_EQ(shared->hits[i], hits);
}

#define HIT_ALL(type, ...)                                                                                             \
    PRAGMA(omp for __VA_ARGS__)                                                                                        \
    for (type i = 0; i < (type)count; i++)                                                                             \
        shared->hits[i]++;

static void schedules(struct shared *shared)
{
    static volatile int count = ITERATIONS; /* a constant would let the compiler narrow the type */
    omp_set_schedule(omp_sched_guided, 2);
    HIT_ALL(long, schedule(static, 5))
    HIT_ALL(long, schedule(dynamic) nowait)
    HIT_ALL(long, schedule(monotonic : dynamic, 7))
    HIT_ALL(long, schedule(guided) nowait)
    HIT_ALL(long, schedule(runtime))
    HIT_ALL(unsigned long long, schedule(dynamic, 3) nowait)
    HIT_ALL(unsigned long long, schedule(monotonic : guided, 4))
    HIT_ALL(unsigned long long, schedule(nonmonotonic : runtime))
    expect_hits(shared, 8);
}

static void members_disagree_on_the_schedule(struct shared *shared)
{
    int count = ITERATIONS;
    omp_set_schedule(omp_get_thread_num() % 2 ? omp_sched_static : omp_sched_dynamic, 1 + omp_get_thread_num());
    HIT_ALL(int, schedule(runtime))
    expect_hits(shared, 1);
}

/* The first member does all the loops before any other starts. */
static void nowait_runs_far_ahead(struct shared *shared)
{
    enum { LOOPS = 300 };
    int count = ITERATIONS;
    while (omp_get_thread_num() && !shared->count)
        ;
    for (int loop = 0; loop < LOOPS; loop++) {
        HIT_ALL(int, schedule(dynamic, 16) nowait)
#pragma omp single nowait
        CHECK_EQ(omp_get_thread_num(), 0);
    }
    shared->count = 1;
    expect_hits(shared, LOOPS);
}

static void ordered(struct shared *shared)
{
    for (int kind = omp_sched_static; kind <= (int)omp_sched_guided; kind++) {
        omp_set_schedule(kind, kind);
        int base = (kind - omp_sched_static) * ITERATIONS / 2;
#pragma omp for ordered schedule(runtime)
        for (int i = 0; i < ITERATIONS; i++) {
            if (i % 2)
                continue;
#pragma omp ordered
            CHECK_EQ(shared->last++, base + i / 2);
        }
    }
}

static void doacross(struct shared *shared)
{
    static const struct {
        omp_sched_t kind;
        int chunk;
    } ways[] = {{omp_sched_static, 0}, {omp_sched_static, 2}, {omp_sched_dynamic, 3}, {omp_sched_guided, 1}};
    for (int way = 0; way < 4; way++) {
        omp_set_schedule(ways[way].kind, ways[way].chunk);
#pragma omp for ordered(2) schedule(runtime)
        for (int i = 0; i < ITERATIONS; i++)
            for (int j = 0; j < 4; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i - 5, j + 1) depend(sink : i, j - 1)
                CHECK(i < 1 || shared->cells[i - 1][j] == way + 1);
                CHECK(i < 5 || j == 3 || shared->cells[i - 5][j + 1] == way + 1);
                CHECK_EQ(shared->cells[i][j]++, way);
#pragma omp ordered depend(source)
            }
    }
}

static void sections_and_single(struct shared *shared)
{
    for (int round = 0; round < 5; round++) {
#pragma omp sections
        {
            shared->count += 1;
#pragma omp section
            shared->count += 10;
#pragma omp section
            shared->count += 100;
        }
        int seen = -1;
#pragma omp single copyprivate(seen)
        {
            seen = shared->count;
            shared->last++;
        }
        CHECK_EQ(seen, 111 * (round + 1));
        CHECK_EQ(shared->last, round + 1);
    }
}

static void barriers_and_critical(struct shared *shared)
{
    for (int round = 1; round <= 10; round++) {
#pragma omp critical
        shared->sum++;
#pragma omp barrier
        CHECK_EQ(shared->sum, round * omp_get_num_threads());
#pragma omp barrier
    }
}

static void tasks(struct shared *shared)
{
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < ITERATIONS; i++) {
#pragma omp task priority(i % 3)
        {
            int level = omp_get_level();
#pragma omp task depend(out : shared->hits[i])
            CHECK_EQ(shared->hits[i]++, 0);
#pragma omp task depend(in : shared->hits[i]) untied
            CHECK_EQ(shared->hits[i]++, 1);
#pragma omp taskwait
            CHECK_EQ(shared->hits[i], 2);
            CHECK_EQ(omp_get_level(), level);
        }
    }
    expect_hits(shared, 2);
}

/* The clauses need variables that are shared in the team, so this opens a team like the one that it is in. */
static void reductions(struct shared *shared)
{
    (void)shared;
    if (omp_get_thread_num())
        return;
    long sum = 0, by_tasks = 0, running = 0, prefixes[ITERATIONS];
    int last = -1;
#pragma omp parallel num_threads(omp_get_num_threads())
    {
#pragma omp for reduction(+ : sum) lastprivate(conditional : last) schedule(guided)
        for (int i = 0; i < ITERATIONS; i++) {
            sum += i;
            if (i % 7 == 0)
                last = i;
        }
#pragma omp for reduction(task, + : by_tasks) schedule(dynamic)
        for (int i = 0; i < ITERATIONS; i++) {
#pragma omp task in_reduction(+ : by_tasks)
            by_tasks += i;
        }
#pragma omp for reduction(inscan, + : running)
        for (int i = 0; i < ITERATIONS; i++) {
            running += i;
#pragma omp scan inclusive(running)
            prefixes[i] = running;
        }
    }
    CHECK_EQ(sum, ITERATIONS * (ITERATIONS - 1) / 2);
    CHECK_EQ(by_tasks, sum);
    CHECK_EQ(last, (ITERATIONS - 1) / 7 * 7);
    for (int i = 0; i < ITERATIONS; i++)
        CHECK_EQ(prefixes[i], i * (i + 1) / 2);
}

static void combined(struct shared *shared)
{
#pragma omp single
    {
#pragma omp parallel for schedule(dynamic, 2) num_threads(3)
        for (int i = 0; i < ITERATIONS; i++)
            shared->hits[i]++;
        int sum = 0;
#pragma omp parallel sections num_threads(3) reduction(task, + : sum)
        {
            sum += 1;
#pragma omp section
            sum += 2;
        }
        CHECK_EQ(sum, 3);
    }
    expect_hits(shared, 1);
}

int main(int argc, char **argv)
{
    static check_function *const checks[] = {schedules,
                                             members_disagree_on_the_schedule,
                                             nowait_runs_far_ahead,
                                             ordered,
                                             doacross,
                                             sections_and_single,
                                             barriers_and_critical,
                                             tasks,
                                             reductions,
                                             combined};
    return check_in_shapes(argc, argv, checks, sizeof checks / sizeof *checks);
}
