// Whether a thread without work spins or sleeps, as the kernel sees it.
#include "scenario.h"

static atomic_long worker;

static void run_one_task(void)
{
    atomic_int ran = 0;
#pragma omp task shared(ran)
    {
        worker = secret_thread_id();
        ran = 1;
    }
    doze_until(&ran, 1);
}

static void see_sleep_and_waking(void)
{
    for (int round = 0; round < 3; round++) {
        run_one_task();
        while (!thread_sleeps(worker))
            usleep(1000);
    }
}

static void sleeps(void)
{
    direct(1, see_sleep_and_waking);
}

static void sleeps_when_crowded(void)
{
    direct(2 * omp_get_num_procs(), see_sleep_and_waking);
}

static void see_no_sleep(void)
{
    run_one_task();
    for (int look = 0; look < 100; look++) {
        usleep(1000);
        CHECK(!thread_sleeps(worker));
    }
}

static void spins(void)
{
    if (omp_get_num_procs() < 2)
        exit(CHECK_SKIPPED);
    direct(1, see_no_sleep);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(sleeps), SCENARIO(sleeps_when_crowded), SCENARIO(spins)};
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
