// No-preemption sections, trust and priorities.
#include "sched/scenario.h"

#include <errno.h>
#include <limits.h>
#include <ulmt.h>

static atomic_int started, released, urgent_runs, finished;

static void create_urgent_task(int priority)
{
#pragma omp task priority(priority)
    urgent_runs++;
}

static void stage_nested_sections(void)
{
#pragma omp task
    {
        CHECK_EQ(ulmt_preempt_disable(), ULMT_OK);
        CHECK_EQ(ulmt_preempt_disable(), ULMT_OK);
        started = 1;
        spin_until(&released, 1);
        CHECK_EQ(ulmt_preempt_enable(), ULMT_OK);
        spin_until(&released, 2);
        CHECK_EQ(urgent_runs, 0);
        CHECK_EQ(ulmt_preempt_enable(), ULMT_OK);
        spin_until(&urgent_runs, 1);
    }
    doze_until(&started, 1);
    create_urgent_task(1);
    for (int step = 1; step <= 2; step++) {
        linger();
        released = step;
    }
    doze_until(&urgent_runs, 1);
}

static void sections_nest(void)
{
    direct(1, stage_nested_sections);
}

// The task is hardly ever outside a section, so only leaving one can let the urgent task in.
static void stage_leaving(void)
{
#pragma omp task
    while (!urgent_runs) {
        ulmt_preempt_disable();
        started = 1;
        for (double start = omp_get_wtime(); omp_get_wtime() - start < 0.05;)
            continue;
        ulmt_preempt_enable();
    }
    doze_until(&started, 1);
    create_urgent_task(1);
    doze_until(&urgent_runs, 1);
}

static void leaving_takes_interrupt(void)
{
    direct(1, stage_leaving);
}

static void stage_trust(void)
{
    for (int round = 1; round <= 2; round++) {
#pragma omp task
        {
            if (round == 1)
                bind_to_thread();
            started = round;
            spin_until(&released, round);
            CHECK_EQ(ulmt_trust_task(), ULMT_OK);
            bind_to_thread();
            spin_until(&urgent_runs, round);
        }
        doze_until(&started, round);
        if (round == 2) {
            released = round;
            linger();
        }
        create_urgent_task(1);
        if (round == 1) {
            linger();
            CHECK_EQ(urgent_runs, 0);
            released = round;
        }
        doze_until(&urgent_runs, round);
    }
}

static void trusted_task_is_preempted(void)
{
    direct(1, stage_trust);
}

static void priority_reads_back(void)
{
    CHECK_EQ(ulmt_get_priority(), 0);
#pragma omp parallel
#pragma omp task priority(7)
    {
        CHECK_EQ(ulmt_get_priority(), 7);
        CHECK_EQ(ulmt_set_priority(3), ULMT_OK);
#pragma omp task if (0) priority(9)
        {
            CHECK_EQ(ulmt_get_priority(), 9);
            CHECK_EQ(ulmt_set_priority(1), ULMT_OK);
        }
        CHECK_EQ(ulmt_get_priority(), 3);
        CHECK_EQ(ulmt_set_priority(INT_MAX), ULMT_OK);
        CHECK_EQ(ulmt_get_priority(), omp_get_max_task_priority());
    }
}

// No task has a priority clause above 5, and the task starts with none.
static void stage_raise_and_lower(void)
{
#pragma omp task
    {
        CHECK_EQ(ulmt_set_priority(9), ULMT_OK);
        started = 1;
        spin_until(&released, 1);
        CHECK_EQ(urgent_runs, 0);
        CHECK_EQ(ulmt_set_priority(1), ULMT_OK);
        spin_until(&urgent_runs, 1);
    }
    doze_until(&started, 1);
    create_urgent_task(5);
    linger();
    released = 1;
    doze_until(&urgent_runs, 1);
}

static void priority_takes_effect(void)
{
    direct(1, stage_raise_and_lower);
}

// With ULMT_PROMOTE=3.
static void stage_promotion(void)
{
    static atomic_int priority;
#pragma omp task priority(1)
    {
        while (!released)
            priority = ulmt_get_priority();
        finished = 1;
    }
    const int expected[] = {1, 2, 3, omp_get_max_task_priority()};
    for (int preemptions = 0; preemptions < 4; preemptions++) {
        doze_until(&urgent_runs, preemptions);
        doze_until(&priority, expected[preemptions]);
        CHECK_EQ(priority, expected[preemptions]);
        create_urgent_task(50);
    }
    linger();
    CHECK_EQ(urgent_runs, 3);
    released = 1;
}

static void promotion(void)
{
    direct(1, stage_promotion);
}

static void do_nothing(void *argument)
{
    (void)argument;
}

static int go_on(void *argument)
{
    (void)argument;
    return ULMT_CONTINUE;
}

static void misuse(void)
{
    CHECK_EQ(ulmt_preempt_enable(), ULMT_ERROR_STATE);
    CHECK_EQ(ulmt_trust_task(), ULMT_ERROR_STATE);
    CHECK_EQ(ulmt_set_priority(1), ULMT_ERROR_STATE);
    CHECK_EQ(ulmt_run_interruptible(NULL, go_on, NULL, 0), ULMT_ERROR_ARGUMENT);
    CHECK_EQ(ulmt_run_interruptible(do_nothing, NULL, NULL, 0), ULMT_ERROR_ARGUMENT);
    CHECK_EQ(ulmt_current_handle(), 0);
    CHECK_EQ(ulmt_request_check(0), ULMT_OK);
    CHECK_EQ(ulmt_request_check(UINT64_MAX), ULMT_OK);
#pragma omp parallel
#pragma omp task
    {
        CHECK_EQ(ulmt_set_priority(-1), ULMT_ERROR_ARGUMENT);
        int depth = 0;
        while (ulmt_preempt_disable() == ULMT_OK)
            depth++;
        CHECK_EQ(depth, 2047);
        while (ulmt_preempt_enable() == ULMT_OK)
            depth--;
        CHECK_EQ(depth, 0);
    }
}

static void trust_does_not_cover_reduction(void)
{
    int sum = 0;
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
    sum += ulmt_trust_task() == ULMT_ERROR_STATE;
    CHECK_EQ(sum, 1);
}

static void print_source(void)
{
    static const char *const names[] = {"none", "signal", "kmod", "ibs", "timer"};
    errno = EDOM;
    ulmt_interrupt_source(); // the first call sets everything up
    CHECK_EQ(errno, EDOM);
    printf("active %d, source %s\n", ulmt_is_active(), names[ulmt_interrupt_source()]);
}

static void count_slowly(void *counter)
{
    CHECK_EQ(ulmt_request_check(ulmt_current_handle()), ULMT_OK);
    linger();
    ++*(int *)counter;
}

static int give_up(void *argument)
{
    (void)argument;
    return ULMT_ABANDON;
}

static void without_effects(void)
{
    CHECK_EQ(ulmt_is_active(), 0);
    CHECK_EQ(ulmt_interrupt_source(), ULMT_SOURCE_NONE);
#pragma omp parallel
#pragma omp task priority(2)
    {
        int counter = 0;
        CHECK_EQ(ulmt_preempt_disable(), ULMT_OK);
        CHECK_EQ(ulmt_preempt_enable(), ULMT_OK);
        CHECK_EQ(ulmt_trust_task(), ULMT_OK);
        CHECK_EQ(ulmt_set_priority(5), ULMT_OK);
        CHECK_EQ(ulmt_get_priority(), 0);
        CHECK_EQ(ulmt_run_interruptible(count_slowly, give_up, &counter, 100), ULMT_OK);
        CHECK_EQ(counter, 1);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(sections_nest),
        SCENARIO(leaving_takes_interrupt),
        SCENARIO(trusted_task_is_preempted),
        SCENARIO(priority_reads_back),
        SCENARIO(priority_takes_effect),
        SCENARIO(promotion),
        SCENARIO(misuse),
        SCENARIO(trust_does_not_cover_reduction),
        SCENARIO(print_source),
        SCENARIO(without_effects),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
