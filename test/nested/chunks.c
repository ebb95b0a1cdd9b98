/* Random loops are cut into the same chunks as libgomp cuts them, and static ones go to the same members. */
#include <dlfcn.h>
#include <limits.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

enum { CASES = 150, MOST_ITERATIONS = 200, SEED = 20240607 };

struct runtime {
    void (*parallel)(void (*)(void *), void *, unsigned, unsigned);
    bool (*start)(long, long, long, long, long, long *, long *, void *, void *);
    bool (*next)(long *, long *);
    void (*end)(void);
    int (*thread_num)(void);
};

struct trial {
    struct runtime runtime;
    long start, end, step, kind, chunk;
    struct {
        int length, member;
    } chunks[MOST_ITERATIONS]; /* by first iteration */
};

static struct runtime runtime_in(void *library)
{
    struct runtime runtime = {dlsym(library, "GOMP_parallel"), dlsym(library, "GOMP_loop_start"),
                              dlsym(library, "GOMP_loop_runtime_next"), dlsym(library, "GOMP_loop_end_nowait"),
                              dlsym(library, "omp_get_thread_num")};
    CHECK(runtime.parallel && runtime.start && runtime.next && runtime.end && runtime.thread_num);
    return runtime;
}

static void take_chunks(void *data)
{
    struct trial *trial = data;
    long from, to, step = trial->step;
    bool more = trial->runtime.start(trial->start, trial->end, step, trial->kind, trial->chunk, &from, &to, NULL, NULL);
    for (; more; more = trial->runtime.next(&from, &to)) {
        long first = (from - trial->start) / step;
        CHECK(first >= 0 && first < MOST_ITERATIONS && !trial->chunks[first].length);
        trial->chunks[first].length = (int)((to - from + step + (step > 0 ? -1 : 1)) / step);
        trial->chunks[first].member = trial->kind == omp_sched_static ? trial->runtime.thread_num() : 0;
    }
    trial->runtime.end();
}

static long below(long limit)
{
    return random() % limit;
}

static struct trial random_trial(void)
{
    static const long origins[] = {0, -50, LONG_MAX - 2000, LONG_MIN + 2000};
    struct trial trial = {.start = origins[below(4)], .kind = omp_sched_static + below(3)};
    long direction = below(2) ? 1 : -1, stride = 1 + below(5);
    trial.step = direction * stride;
    trial.end = trial.start + direction * (below(MOST_ITERATIONS * stride) - 10);
    trial.chunk = below(9) + (trial.kind != omp_sched_static);
    return trial;
}

int main(void)
{
    unsigned members = omp_get_max_threads();
    struct runtime ours = runtime_in(RTLD_DEFAULT), theirs = runtime_in(dlopen("libgomp.so.1", RTLD_NOW));
    CHECK(ours.start != theirs.start);
    printf("seed %d\n", SEED);
    srandom(SEED);
    for (int i = 0; i < CASES; i++) {
        struct trial actual = random_trial(), expected = actual;
        actual.runtime = ours;
        expected.runtime = theirs;
        ours.parallel(take_chunks, &actual, members, 0);
        theirs.parallel(take_chunks, &expected, members, 0);
        CHECK(!memcmp(actual.chunks, expected.chunks, sizeof actual.chunks));
    }
    return 0;
}
