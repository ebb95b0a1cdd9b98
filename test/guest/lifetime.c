// The caps hold, and whatever ends gives its place back.
#include "device.h"

#include <sys/wait.h>

static int answers[2];

static void answer(int value)
{
    CHECK_EQ(write(answers[1], &value, sizeof value), sizeof value);
}

// Starts a child and waits for its answer.
static pid_t ask(void (*run)(void), int *value)
{
    CHECK(pipe(answers) == 0);
    pid_t child = spawn(run);
    close(answers[1]);
    CHECK_EQ(read(answers[0], value, sizeof *value), sizeof *value);
    close(answers[0]);
    return child;
}

static void kill_child(pid_t child)
{
    CHECK(kill(child, SIGKILL) == 0);
    CHECK_EQ(WTERMSIG(wait_for(child)), SIGKILL);
}

static void stay(void)
{
    for (;;)
        pause();
}

static void take_a_place(void)
{
    answer(try_register(open_device()) ? errno : 0);
    stay();
}

static void check_free_places(int count)
{
    pid_t children[MAX_PROCESSES + 1];
    for (int i = 0; i <= count; i++) {
        int error;
        children[i] = ask(take_a_place, &error);
        CHECK_EQ(error, i < count ? 0 : ENOSPC);
    }
    for (int i = 0; i <= count; i++)
        kill_child(children[i]);
}

static void processes_are_capped(void)
{
    check_free_places(MAX_PROCESSES);
    register_and_attach();
    check_free_places(MAX_PROCESSES - 1);
}

static void threads_are_capped_until_one_exits(void)
{
    static struct peer peers[MAX_THREADS];
    CHECK_FAILS(try_register(device), 0);
    for (int i = 0; i < MAX_THREADS; i++)
        start_peer(&peers[i], sleep_a_little);
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), ENOSPC);
    CHECK_FAILS(set_ticks(peers[0].tid, 1), 0);
    stop_peer(&peers[0]);
    CHECK_EQ(status().threads, MAX_THREADS - 1);
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)peers[0].tid), ESRCH);
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), 0);
}

static void close_releases_though_a_child_has_the_file(void)
{
    register_and_attach();
    pid_t child = spawn(stay);
    CHECK_FAILS(set_ticks(gettid(), 1), 0);
    compute_until_signals(1);
    close(device);
    long before = signals_here;
    compute_for_us(20L * PERIOD_US);
    CHECK_EQ(signals_here, before);
    check_free_places(MAX_PROCESSES);
    kill_child(child);
}

static void register_and_leave_an_heir(void)
{
    device = open_device();
    register_and_attach();
    answer(spawn(stay));
}

static void exit_releases_though_a_child_has_the_file(void)
{
    int heir;
    CHECK_EQ(wait_for(ask(register_and_leave_an_heir, &heir)), 0);
    check_free_places(MAX_PROCESSES);
    CHECK(kill(heir, SIGKILL) == 0);
}

static void pester_main_thread(void)
{
    ioctl(device, ULMT_IOC_KICK, (long)getpid());
    set_alarm(getpid(), 100);
}

static void tick_and_kick_until_killed(void)
{
    static struct peer peer;
    device = open_device();
    register_and_attach();
    start_peer(&peer, pester_main_thread);
    CHECK_FAILS(set_ticks(peer.tid, 1), 0);
    compute_until_signals(3);
    answer(0);
    for (;;)
        compute_a_little();
}

static void sigkill_releases_in_mid_flight(void)
{
    for (int round = 0; round < 3 * MAX_PROCESSES; round++) {
        int ready;
        kill_child(ask(tick_and_kick_until_killed, &ready));
    }
    check_free_places(MAX_PROCESSES);
}

static void detaching_is_safe_under_kicks(void)
{
    static struct peer peer;
    register_and_attach();
    start_peer(&peer, pester_main_thread);
    for (int round = 0; round < 30; round++) {
        compute_until_signals(signals_here + 1);
        CHECK_FAILS(ioctl(device, ULMT_IOC_DETACH, 0UL), 0);
        long before = signals_here;
        compute_a_little();
        CHECK_EQ(signals_here, before);
        CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), 0);
    }
}

int main(void)
{
    static const struct test_case cases[] = {
        CASE(processes_are_capped),
        CASE(threads_are_capped_until_one_exits),
        CASE(close_releases_though_a_child_has_the_file),
        CASE(exit_releases_though_a_child_has_the_file),
        CASE(sigkill_releases_in_mid_flight),
        CASE(detaching_is_safe_under_kicks),
        {0},
    };
    return run_cases(cases);
}
