// A task joins a crowd that is suspended, or ready, without walking past it. The cost is counted in instructions, by
// having the processor trap after each. Linux's usual limit on mappings allows libulmt few more stacks than these.
#include "stage.h"

#include <signal.h>
#include <ucontext.h>

enum { CROWD = 16000, GROUPS = 20, PROBES = 5, TRAP_FLAG = 1 << 8 };
enum { TOO_MANY_STEPS = 2 * CROWD }; // a walk takes a load, a comparison and a jump for each task

static volatile long steps, fewest_steps = TOO_MANY_STEPS;
static volatile bool is_counting;
static atomic_int waiters, ended;

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = is_counting && ++steps < TOO_MANY_STEPS ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

static void begin_count(void)
{
    steps = 0;
    is_counting = true;
    CHECK_EQ(raw_call(SYS_tkill, secret_thread_id(), SIGTRAP, 0, 0), 0);
}

// The least of a few counts, since one may include a wait for a lock that the monitor has.
static void end_count(void)
{
    is_counting = false;
    printf("%ld instructions\n", steps);
    if (steps < fewest_steps)
        fewest_steps = steps;
    waiters++;
}

static omp_event_handle_t events[CROWD + PROBES];

static void await_event(int number)
{
    omp_event_handle_t event = 0;
#pragma omp task detach(event)
    waiters++;
    events[number] = event;
#pragma omp taskwait
    bind_to_thread(); // or spares would thin the crowd out
    ended++;
}

static void yield_until(int least)
{
    while (waiters < least) {
#pragma omp taskyield
    }
}

// In groups, since one task may have only so many children.
static void gather_crowd(void (*wait)(int))
{
    for (int group = 0; group < GROUPS; group++) {
#pragma omp task
        for (int number = group; number < CROWD; number += GROUPS)
            start(wait, number, 0);
    }
    yield_until(CROWD);
}

static void run(void (*script)(void))
{
    CHECK_EQ(sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL), 0);
    form = PRIORITIES;
#pragma omp parallel num_threads(1)
#pragma omp task
    script();
}

static void check_count(void)
{
    fflush(stdout);
    CHECK(fewest_steps > 1 && fewest_steps < TOO_MANY_STEPS);
}

static void wake_crowd_then_urgent(void)
{
    gather_crowd(await_event);
    for (int probe = 0; probe < PROBES; probe++)
        start(await_event, CROWD + probe, URGENT);
    yield_until(CROWD + PROBES);
    gettid(); // keeps the member to itself
    for (int number = 0; number < CROWD; number++)
        omp_fulfill_event(events[number]);
    for (int probe = 0; probe < PROBES; probe++) {
        begin_count();
        omp_fulfill_event(events[CROWD + probe]);
        end_count();
    }
    check_count();
}

static void urgent_passes_ready(void)
{
    run(wake_crowd_then_urgent);
    CHECK_EQ(ended, CROWD + PROBES);
}

static void sleep_for_hour(int unused)
{
    (void)unused;
    waiters++;
    sleep(3600);
}

// Its child starts once it is among the sleepers.
static void sleep_for_less(int unused)
{
    (void)unused;
#pragma omp task
    end_count();
    begin_count();
    sleep(1800);
}

static void nap_among_sleepers(void)
{
    gather_crowd(sleep_for_hour);
    for (int probe = 1; probe <= PROBES; probe++) {
        start(sleep_for_less, 0, 0);
        yield_until(CROWD + probe);
    }
    check_count();
    exit(0);
}

static void napper_passes_sleepers(void)
{
    run(nap_among_sleepers);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(urgent_passes_ready), SCENARIO(napper_passes_sleepers)};
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
