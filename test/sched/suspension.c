// What a suspended task keeps, and when it may not be resumed.
#include "scenario.h"

#include <errno.h>
#include <fenv.h>

static atomic_int started, finished, released;

static void sleep_frees_thread(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task GIVES_WAY
    {
#pragma omp task GIVES_WAY
        released = 1;
        doze_until(&released, 1);
    }
}

// An urgent waiter runs its children, which have no priority, ahead of bulk work that would never end.
static void children_pass_bulk_work(void)
{
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < 2 * omp_get_num_threads(); i++) {
#pragma omp task priority(5)
            spin_until(&released, 1);
        }
#pragma omp task priority(9)
        {
#pragma omp taskgroup
            for (int i = 0; i < 8; i++) {
#pragma omp task depend(inout : started)
                {
#pragma omp task
                    finished++;
                }
            }
            CHECK_EQ(finished, 8);
            released = 1;
        }
    }
}

// Under a lock the thread runs only what the holder waits for, which here includes a task outside its group.
static void group_needs_elder(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
#pragma omp critical
    {
#pragma omp task depend(out : started)
        started = 1;
#pragma omp taskgroup
#pragma omp task depend(in : started)
        finished = started;
        CHECK_EQ(finished, 1);
    }
}

static omp_event_handle_t events[2];

static void wait_for_event(int which)
{
    omp_event_handle_t event;
#pragma omp task detach(event)
    {
        events[which] = event;
        started++;
    }
#pragma omp taskwait
    bind_to_thread(); // which it does not get past on a spare
    finished++;
}

// The first task becomes ready while the second, which is bound, is suspended on their thread.
static void stage_ready_stranger(void)
{
    for (int which = 0; which < 2; which++) {
#pragma omp task GIVES_WAY
        {
            if (which == 1)
                bind_to_thread();
            wait_for_event(which);
        }
        doze_until(&started, which + 1);
    }
    omp_fulfill_event(events[0]);
    linger();
    CHECK_EQ(finished, 0);
    omp_fulfill_event(events[1]);
    doze_until(&finished, 2);
}

static void bound_task_delays_resumption(void)
{
    direct(1, stage_ready_stranger);
}

static void yield_until_finished(void)
{
    while (!finished) {
#pragma omp taskyield
    }
}

// Neither thread idles. Without interrupts, only the bound task's yields can notice that the sleep is over.
static void stage_sleeper_under_poller(void)
{
#pragma omp task untied
    {
        started++;
        doze_until(&released, 1);
        finished = 1;
    }
    doze_until(&started, 1);
#pragma omp task
    {
        bind_to_thread();
        started++;
        yield_until_finished();
    }
    doze_until(&started, 2);
#pragma omp task
    {
        released = 1;
        yield_until_finished();
    }
}

static void sleeper_leaves_bound_poller(void)
{
    direct(1, stage_sleeper_under_poller);
}

// A task that ran on the waiter's stack could not end before the waiter, nor the waiter go on before it.
static void stage_burial(void)
{
#pragma omp task GIVES_WAY
    wait_for_event(0);
    doze_until(&started, 1);
#pragma omp task GIVES_WAY
    wait_for_event(1);
    doze_until(&started, 2);
    for (int which = 0; which < 2; which++) {
        omp_fulfill_event(events[which]);
        doze_until(&finished, which + 1);
    }
}

static void waiter_is_not_buried(void)
{
    direct(1, stage_burial);
}

static void state_travels_with_task(void)
{
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TONEAREST};
#pragma omp parallel
    {
        fesetround(FE_TOWARDZERO);
#pragma omp barrier
#pragma omp single
        for (int i = 0; i < 12; i++) {
#pragma omp task untied
            {
                CHECK_EQ(fegetround(), FE_TOWARDZERO);
                fesetround(modes[i % 3]);
                errno = 1000 + i;
                started++;
                while (started < 12) {
#pragma omp taskyield
                }
                CHECK_EQ(errno, 1000 + i);
                CHECK_EQ(fegetround(), modes[i % 3]);
                fesetround(FE_TOWARDZERO);
            }
        }
        CHECK_EQ(fegetround(), FE_TOWARDZERO);
    }
}

__attribute__((noinline)) static void debugger_stops_here(void)
{
    finished++;
}

// For backtrace.py.
static void stop_on_pooled_stack(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task untied
    {
#pragma omp task untied
        debugger_stops_here();
#pragma omp taskyield
        CHECK_EQ(finished, 1);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(sleep_frees_thread),   SCENARIO(children_pass_bulk_work),     SCENARIO(bound_task_delays_resumption),
        SCENARIO(waiter_is_not_buried), SCENARIO(group_needs_elder),           SCENARIO(state_travels_with_task),
        SCENARIO(stop_on_pooled_stack), SCENARIO(sleeper_leaves_bound_poller),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
