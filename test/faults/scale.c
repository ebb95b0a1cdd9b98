// Very many waiters, very deep recursion and very wide teams. Cost that grows with the square would outlast the
// timeout.
#include "sched/scenario.h"

#include <sys/resource.h>

enum { MANY = 100000, STACK_BYTES = 512 << 20, MOST_KIB_A_TASK = 8 };

static atomic_int started, finished;
static omp_lock_t lock;

// The runtime may stop starting tasks, or creating them, until some have ended.
static void hold_while_waiters_gather(void)
{
    omp_set_lock(&lock);
    started = 1;
    for (int seen = 0; seen != started || seen == 1;) {
        seen = started;
        linger();
    }
    omp_unset_lock(&lock);
}

static void crowd_lock(int priorities)
{
    int passed = 0;
    omp_init_lock(&lock);
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        hold_while_waiters_gather();
    } else if (omp_get_thread_num() == 0) {
        doze_until(&started, 1);
        for (int i = 0; i < MANY; i++) {
#pragma omp task priority(i % priorities)
            {
                started++;
                omp_set_lock(&lock);
                passed++;
                omp_unset_lock(&lock);
            }
        }
    }
    CHECK_EQ(passed, MANY);
}

static void crowded_lock(void)
{
    crowd_lock(1);
}

static void crowded_lock_with_priorities(void)
{
    crowd_lock(50);
}

enum descent { PLAIN, GROUPED, RISING, BOUND, DEPENDENT };

static int descend(enum descent how, int depth)
{
    if (depth == MANY)
        return 0;
    int below = 0;
    if (how == BOUND)
        bind_to_thread();
    if (how == GROUPED) {
#pragma omp taskgroup
#pragma omp task shared(below)
        below = descend(how, depth + 1);
    } else if (how == DEPENDENT) {
#pragma omp task shared(below) depend(out : below)
        below = descend(how, depth + 1);
#pragma omp taskwait depend(in : below)
    } else {
#pragma omp task shared(below) priority(how == RISING ? depth : 0)
        below = descend(how, depth + 1);
#pragma omp taskwait
    }
    return below + 1;
}

static void recurse(enum descent how)
{
#pragma omp parallel
#pragma omp single
#pragma omp task
    CHECK_EQ(descend(how, 0), MANY);
}

static void deep_taskwaits(void)
{
    recurse(PLAIN);
}

static void deep_taskgroups(void)
{
    recurse(GROUPED);
}

static void deep_rising_priorities(void)
{
    recurse(RISING);
}

static void deep_bound_tasks(void)
{
    recurse(BOUND);
}

static void deep_dependences(void)
{
    recurse(DEPENDENT);
}

// Nobody waits at each level, so this needs no stack, and can be long enough for the square to tell.
enum { LIST_LENGTH = 10 * MANY };

static void walk_list(int left)
{
    if (!left)
        return;
#pragma omp task
    finished++;
#pragma omp task
    walk_list(left - 1);
}

static void long_list_in_group(void)
{
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    walk_list(LIST_LENGTH);
    CHECK_EQ(finished, LIST_LENGTH);
}

static void wide_team(void)
{
    enum { ROUNDS = 5, TASKS_EACH = 20 };
#pragma omp parallel
    for (int round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < TASKS_EACH; i++) {
#pragma omp task priority(i % 4)
            {
#pragma omp task
                {
#pragma omp critical
                    finished++;
                }
#pragma omp taskwait
            }
        }
#pragma omp barrier
        CHECK_EQ(finished, round * TASKS_EACH * omp_get_num_threads());
#pragma omp barrier
    }
}

// The first thread's stack gets its room at exec.
static void restart_with_large_stack(char **argv)
{
    struct rlimit limit;
    CHECK_EQ(getrlimit(RLIMIT_STACK, &limit), 0);
    if (limit.rlim_cur == STACK_BYTES)
        return;
    limit.rlim_cur = STACK_BYTES;
    if (setrlimit(RLIMIT_STACK, &limit) != 0)
        exit(CHECK_SKIPPED);
    CHECK_EQ(execv(argv[0], argv), 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(crowded_lock),           SCENARIO(crowded_lock_with_priorities),
        SCENARIO(deep_taskwaits),         SCENARIO(deep_taskgroups),
        SCENARIO(deep_rising_priorities), SCENARIO(deep_bound_tasks),
        SCENARIO(deep_dependences),       SCENARIO(wide_team),
        SCENARIO(long_list_in_group),
    };
    if (strncmp(argv[argc - 1], "deep", 4) == 0)
        restart_with_large_stack(argv);
    int status = run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
    long peak = process_status("VmHWM:");
    fprintf(stderr, "peak memory: %ld KiB\n", peak);
    CHECK(peak < (long)MANY * MOST_KIB_A_TASK || freed_memory_is_kept());
    return status;
}
