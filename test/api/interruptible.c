// Interruptible functions. Most are endless loops, which only a check can end.
#include "sched/scenario.h"

#include <fenv.h>
#include <pthread.h>
#include <ulmt.h>

static _Atomic ulmt_handle_t handle;
static atomic_int started, checks, released, finished, never;

static void loop_for_ever(void *unused)
{
    (void)unused;
    handle = ulmt_current_handle();
    started++;
    spin_until(&never, 1);
}

static int give_up(void *unused)
{
    (void)unused;
    checks++;
    return ULMT_ABANDON;
}

static int give_up_once_released(void *unused)
{
    (void)unused;
    checks++;
    return released ? ULMT_ABANDON : ULMT_CONTINUE;
}

static void expect_abandoned(void (*function)(void *), int (*check)(void *), unsigned period_us)
{
    ulmt_handle_t outer = ulmt_current_handle();
    CHECK_EQ(ulmt_run_interruptible(function, check, NULL, period_us), ULMT_ABANDONED);
    CHECK_EQ(ulmt_current_handle(), outer);
    finished++;
}

enum { ROUNDS = 20 };

static void *request_each_round(void *unused)
{
    for (int round = 1; round <= ROUNDS; round++) {
        doze_until(&started, round);
        CHECK_EQ(ulmt_request_check(handle), ULMT_OK);
    }
    return unused;
}

static void be_abandoned_each_round(void)
{
    pthread_t requester;
    started = checks = 0;
    CHECK_EQ(pthread_create(&requester, NULL, request_each_round, NULL), 0);
    for (int round = 0; round < ROUNDS; round++)
        expect_abandoned(loop_for_ever, give_up, 0);
    pthread_join(requester, NULL);
    CHECK_EQ(checks, ROUNDS);
}

// Outside a region, in an implicit task, in a task, and in a bound task.
static void on_request(void)
{
    be_abandoned_each_round();
#pragma omp parallel
#pragma omp single
    {
        be_abandoned_each_round();
#pragma omp task
        {
            be_abandoned_each_round();
            bind_to_thread();
            be_abandoned_each_round();
        }
    }
    CHECK_EQ(finished, 4 * ROUNDS);
}

static int give_up_at_fifth(void *count)
{
    free(malloc(100)); // a check may call what a task may
    return ++*(int *)count == 5;
}

static void periodically(void)
{
#pragma omp parallel
    for (int i = 0; i < 3; i++) {
#pragma omp task priority(i) untied
        {
            int count = 0;
            double start = omp_get_wtime();
            CHECK_EQ(ulmt_run_interruptible(loop_for_ever, give_up_at_fifth, &count, 1000), ULMT_ABANDONED);
            CHECK_EQ(count, 5);
            CHECK(omp_get_wtime() - start >= 0.00499);
        }
    }
}

// Each value is published once, with one request, and the next only when a check has seen it.
static atomic_int published, seen;

static int note_published(void *unused)
{
    (void)unused;
    seen = published;
    checks++;
    return released;
}

static void stage_many_requests(void)
{
    enum { REQUESTS = 300 };
#pragma omp task
    expect_abandoned(loop_for_ever, note_published, 0);
    doze_until(&started, 1);
    for (int i = 1; i <= REQUESTS; i++) {
        if (i % 2) // so that the next may come while a check runs
            ulmt_request_check(handle);
        published = i;
        ulmt_request_check(handle);
        doze_until(&seen, i);
    }
    released = 1;
    ulmt_request_check(handle);
    doze_until(&finished, 1);
    CHECK(checks <= 2 * REQUESTS);
}

static void requests_are_not_lost(void)
{
    direct(1, stage_many_requests);
}

// Each of these forbids abandoning until `released`, and sets `left` just before it stops doing so.
static atomic_int left;

static void stay_until_released(void)
{
    handle = ulmt_current_handle();
    started++;
    spin_until(&released, 1);
    left = 1;
}

static void in_section(void)
{
    ulmt_preempt_disable();
    stay_until_released();
    ulmt_preempt_enable();
}

static void in_critical(void)
{
#pragma omp critical
    stay_until_released();
}

static void in_mutex(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    stay_until_released();
    pthread_mutex_unlock(&mutex);
}

static void in_taskgroup(void)
{
#pragma omp taskgroup
    stay_until_released();
}

static void in_undeferred_child(void)
{
#pragma omp task if (0)
    stay_until_released();
}

static void in_nested_region(void)
{
#pragma omp parallel num_threads(1)
    stay_until_released();
}

static int compare_slowly(const void *a, const void *b)
{
    stay_until_released();
    return a < b;
}

static void in_libc(void)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, compare_slowly);
}

static void with_child(void)
{
#pragma omp task
    stay_until_released();
}

static void with_grandchild(void)
{
#pragma omp task if (0)
    with_child();
}

// The request comes while a child runs, and the next child follows too soon for an interrupt to come between.
static void request_own_check(void)
{
    CHECK_EQ(started++, 0);
    ulmt_request_check(handle);
    linger();
}

static void loop_over_children(void *kind)
{
    handle = ulmt_current_handle();
    for (;;) {
        if (*(int *)kind == 0) {
#pragma omp task
            request_own_check();
#pragma omp taskwait
        } else if (*(int *)kind == 1) {
#pragma omp taskgroup
#pragma omp task
            request_own_check();
        } else if (*(int *)kind == 2) {
#pragma omp taskloop
            for (int i = 0; i < 1; i++)
                request_own_check();
        } else {
#pragma omp parallel num_threads(1)
            request_own_check();
        }
    }
}

static void abandon_each_loop(void)
{
    for (int kind = 0; kind < 4; kind++) {
        started = 0;
        CHECK_EQ(ulmt_run_interruptible(loop_over_children, give_up, &kind, 0), ULMT_ABANDONED);
    }
}

static void between_children(void)
{
    abandon_each_loop();
#pragma omp parallel
#pragma omp single
    {
        abandon_each_loop();
#pragma omp task
        abandon_each_loop();
    }
}

static void (*obstacle)(void);
static _Atomic ulmt_handle_t obstructed;

static void loop_behind_obstacle(void *unused)
{
    (void)unused;
    obstructed = ulmt_current_handle();
    obstacle();
    spin_until(&never, 1);
}

static void stage_obstacle(void)
{
    started = checks = released = finished = left = 0;
#pragma omp task
    {
        expect_abandoned(loop_behind_obstacle, give_up_once_released, 0);
        CHECK(left);
    }
    doze_until(&started, 1);
    for (int i = 0; i < 10; i++)
        ulmt_request_check(obstructed);
    linger();
    CHECK_EQ(checks, 0);
    released = 1;
    doze_until(&finished, 1);
    CHECK_EQ(checks, 1);
}

static void postponed_and_merged(void)
{
    static void (*const obstacles[])(void) = {in_section,   in_critical,         in_mutex,
                                              in_taskgroup, in_undeferred_child, in_nested_region,
                                              in_libc,      with_child,          with_grandchild};
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        fprintf(stderr, "obstacle %zu\n", i);
        obstacle = obstacles[i];
        direct(2, stage_obstacle);
    }
}

static void note_handle(void *unused)
{
    (void)unused;
    handle = ulmt_current_handle();
}

static void request_on_old_handle(void *unused)
{
    (void)unused;
    CHECK(handle != 0 && ulmt_current_handle() != handle);
    CHECK_EQ(ulmt_request_check(handle), ULMT_OK);
    for (double start = omp_get_wtime(); omp_get_wtime() - start < 0.02;)
        continue;
}

static void stale_handle(void)
{
    CHECK_EQ(ulmt_run_interruptible(note_handle, give_up, NULL, 0), ULMT_OK);
    CHECK_EQ(ulmt_request_check(handle), ULMT_OK);
    CHECK_EQ(ulmt_run_interruptible(request_on_old_handle, give_up, NULL, 0), ULMT_OK);
    CHECK_EQ(checks, 0);
}

static void stage_suspended(void)
{
#pragma omp task
    expect_abandoned(loop_for_ever, give_up, 0);
    doze_until(&started, 1);
#pragma omp task priority(1)
    {
        ulmt_preempt_disable();
        started++;
        spin_until(&released, 1);
        ulmt_preempt_enable();
    }
    doze_until(&started, 2);
    ulmt_request_check(handle);
    linger();
    released = 1;
    doze_until(&finished, 1);
}

static void request_waits_for_preempted_task(void)
{
    direct(1, stage_suspended);
}

static void run_two_inner(void *unused)
{
    (void)unused;
    expect_abandoned(loop_for_ever, give_up, 100);
    released = 1;
    int count = -1000000000;
    ulmt_run_interruptible(loop_for_ever, give_up_at_fifth, &count, 100);
    CHECK(!"the outer check abandons both");
}

static void functions_nest(void)
{
    expect_abandoned(run_two_inner, give_up_once_released, 300);
    CHECK_EQ(finished, 2);
}

// The members outnumber the threads, so each is often switched out, or moved, when its request comes.
enum { MEMBERS = 6 };
static _Atomic ulmt_handle_t members[MEMBERS];

static void publish_and_loop(void *slot)
{
    *(_Atomic ulmt_handle_t *)slot = ulmt_current_handle();
    loop_for_ever(NULL);
}

static void stage_nested_team(void)
{
#pragma omp task
#pragma omp parallel num_threads(MEMBERS)
    {
        CHECK_EQ(ulmt_run_interruptible(publish_and_loop, give_up, &members[omp_get_thread_num()], 0), ULMT_ABANDONED);
        expect_abandoned(loop_for_ever, give_up, 3000);
    }
    doze_until(&started, MEMBERS);
    for (int i = 0; i < MEMBERS; i++)
        ulmt_request_check(members[i]);
    doze_until(&finished, MEMBERS);
}

static void in_nested_team(void)
{
    omp_set_max_active_levels(2);
    direct(2, stage_nested_team);
}

static void round_upward_for_ever(void *unused)
{
    fesetround(FE_UPWARD);
    loop_for_ever(unused);
}

static void keeps_rounding_mode(void)
{
    fesetround(FE_DOWNWARD);
    expect_abandoned(round_upward_for_ever, give_up, 100);
    volatile double one = 1, tiny = 1e-30;
    CHECK_EQ(fegetround(), FE_DOWNWARD);
    CHECK(one - tiny < one);
}

static int misbehave(void *unused)
{
    CHECK_EQ(ulmt_run_interruptible(loop_for_ever, give_up, unused, 100), ULMT_ERROR_STATE);
    CHECK_EQ(ulmt_preempt_enable(), ULMT_ERROR_STATE);
    return ULMT_ABANDON;
}

static void misuse_in_check(void)
{
    expect_abandoned(loop_for_ever, misbehave, 100);
}

// Requests race with functions that start, end, yield, move and are preempted.
enum { RACERS = 16 };
static _Atomic ulmt_handle_t racers[RACERS];

static void race(void *slot)
{
    ulmt_handle_t own = ulmt_current_handle();
    *(_Atomic ulmt_handle_t *)slot = own;
    if (own % 3 == 0) {
#pragma omp taskyield
    }
    if (checks++ % 8 == 0)
        spin_until(&never, 1);
}

static void *request_each_once(void *unused)
{
    for (; !released; usleep(50))
        for (int i = 0; i < RACERS; i++)
            ulmt_request_check(atomic_exchange(&racers[i], 0));
    return unused;
}

static void requests_race(void)
{
    pthread_t requester;
    CHECK_EQ(pthread_create(&requester, NULL, request_each_once, NULL), 0);
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < RACERS; i++) {
#pragma omp task untied priority(i % 3)
        for (int round = 0; round < 100; round++) {
            finished += ulmt_run_interruptible(race, give_up, &racers[i], 0) == ULMT_ABANDONED;
            ulmt_set_priority(round % 3);
        }
    }
    released = 1;
    pthread_join(requester, NULL);
    CHECK(finished > 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(on_request),           SCENARIO(periodically),   SCENARIO(requests_are_not_lost),
        SCENARIO(postponed_and_merged), SCENARIO(stale_handle),   SCENARIO(request_waits_for_preempted_task),
        SCENARIO(functions_nest),       SCENARIO(in_nested_team), SCENARIO(keeps_rounding_mode),
        SCENARIO(misuse_in_check),      SCENARIO(requests_race),  SCENARIO(between_children),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
