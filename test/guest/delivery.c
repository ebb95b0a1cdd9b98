// Signals arrive when they should, and only then. CLOCK names the clock that the module must choose.
#include "device.h"

#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static void wait_until_clocks_stop(void)
{
    while (status().ticking)
        compute_a_little();
}

static void ticks_come_from_the_best_clock(void)
{
    static const char *const names[] = {"none", "ibs", "cycles", "software"};
    const char *expected = getenv("CLOCK");
    register_and_attach();
    CHECK(expected && strcmp(names[status().clock], expected) == 0);
    CHECK_EQ(status().ticking, 0);

    CHECK_FAILS(set_ticks(gettid(), 1), 0);
    compute_until_signals(50);
    CHECK_FAILS(set_ticks(gettid(), 0), 0);
    struct ulmt_status after = status();
    CHECK_EQ(after.ticking, 0);
    CHECK_EQ(after.counters.signals, signals_here);
    CHECK(after.counters.ticks >= after.counters.signals);
    CHECK_EQ(after.counters.nmi_ticks, after.clock == ULMT_CLOCK_SOFTWARE ? 0 : after.counters.ticks);

    compute_for_us(20L * PERIOD_US);
    CHECK_FAILS(ioctl(device, ULMT_IOC_DETACH, 0UL), 0);
    CHECK_EQ(status().counters.ticks, after.counters.ticks);
}

static void ticks_reach_their_thread_alone(void)
{
    static struct peer peer;
    register_and_attach();
    start_peer(&peer, compute_a_little);
    CHECK_FAILS(set_ticks(peer.tid, 1), 0);
    CHECK_FAILS(ioctl(device, ULMT_IOC_SET_PERIOD, 333UL), 0);
    while (*peer.signals < 50)
        compute_a_little();
    CHECK_EQ(signals_here, 0);
}

static void no_kick_is_lost(void)
{
    static struct peer peer;
    register_and_attach();
    start_peer(&peer, compute_a_little);
    long kicks = 0;
    while (kicks < 100 || status().counters.ipis < 20) {
        CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)peer.tid), 0);
        for (kicks++; *peer.signals < kicks;)
            sched_yield();
    }
    wait_until_clocks_stop();
    CHECK_EQ(*peer.signals, kicks);
    CHECK_EQ(status().counters.kicks, kicks);
}

// The counters start again with each registration, so a round without a tick shows an IPI's own work.
static void a_kick_needs_no_tick(void)
{
    for (bool ticked = true; ticked;) {
        struct peer peer;
        register_and_attach();
        start_peer(&peer, compute_a_little);
        CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)peer.tid), 0);
        while (*peer.signals == 0)
            sched_yield();
        ticked = status().counters.ticks > 0;
        stop_peer(&peer);
        CHECK_FAILS(ioctl(device, ULMT_IOC_UNREGISTER, (long)getpid()), 0);
    }
}

static void a_kick_waits_while_the_signal_is_blocked(void)
{
    sigset_t ours, pending;
    sigemptyset(&ours);
    sigaddset(&ours, TEST_SIGNAL);
    register_and_attach();
    CHECK(sigprocmask(SIG_BLOCK, &ours, NULL) == 0);
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)gettid()), 0);
    while (status().counters.ticks < 30)
        compute_a_little();
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, TEST_SIGNAL));
    CHECK(sigprocmask(SIG_UNBLOCK, &ours, NULL) == 0);
    compute_until_signals(1);
    wait_until_clocks_stop();
    CHECK_EQ(signals_here, 1);
}

static void a_kick_waits_for_room_in_the_signal_queue(void)
{
    struct rlimit usual;
    register_and_attach();
    CHECK(getrlimit(RLIMIT_SIGPENDING, &usual) == 0);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, usual.rlim_max}) == 0);
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)gettid()), 0);
    while (status().counters.ticks < 30)
        compute_a_little();
    CHECK_EQ(signals_here, 0);
    CHECK(setrlimit(RLIMIT_SIGPENDING, &usual) == 0);
    compute_until_signals(1);
}

static void alarms_ring_once_and_never_early(void)
{
    static const unsigned delays_us[] = {1, 3000, 50000};
    register_and_attach();
    for (long i = 0; i < 3; i++) {
        int64_t start = now_us(CLOCK_MONOTONIC);
        CHECK_FAILS(set_alarm(gettid(), delays_us[i]), 0);
        compute_until_signals(i + 1);
        CHECK(now_us(CLOCK_MONOTONIC) - start >= delays_us[i]);
        wait_until_clocks_stop();
        CHECK_EQ(signals_here, i + 1);
    }
    CHECK_FAILS(set_alarm(gettid(), UINT32_MAX), 0);
    CHECK_EQ(status().ticking, 1);
    CHECK_FAILS(set_alarm(gettid(), 0), 0);
    wait_until_clocks_stop();
    CHECK_EQ(signals_here, 3);
}

static void kick_main_thread(void)
{
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)getpid()), 0);
    compute_a_little();
}

// Goes on until many interrupts have met a system call, and many others have brought a signal.
static void sleeps_are_never_interrupted(void)
{
    static struct peer kicker;
    register_and_attach();
    CHECK_FAILS(set_ticks(gettid(), 1), 0);
    start_peer(&kicker, kick_main_thread);
    for (long sleeps = 0; sleeps < 3000 || signals_here < 100 || status().counters.withheld < 100; sleeps++) {
        CHECK_FAILS(syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 20000}, NULL), 0);
        if (sleeps % 16 == 0)
            compute_a_little();
    }
    CHECK_FAILS(poll(NULL, 0, 20), 0);
}

int main(void)
{
    static const struct test_case cases[] = {
        CASE(ticks_come_from_the_best_clock),
        CASE(ticks_reach_their_thread_alone),
        CASE(no_kick_is_lost),
        CASE(a_kick_needs_no_tick),
        CASE(a_kick_waits_while_the_signal_is_blocked),
        CASE(a_kick_waits_for_room_in_the_signal_queue),
        CASE(alarms_ring_once_and_never_early),
        CASE(sleeps_are_never_interrupted),
        {0},
    };
    return run_cases(cases);
}
