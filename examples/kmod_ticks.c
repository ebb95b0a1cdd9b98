// Uses the kernel module without the library: registers its own pid, asks for ticks, and measures what they cost.
//
//     kmod_ticks [PERIOD_US...]        the default is 100 50 25
//
// Exits with 0 if, at every period, signals arrived and none of them interrupted a sleep.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <ulmt_ioctl.h>

enum { ROUNDS = 9, SLEEPS = 2000, PATIENCE_SECONDS = 30 };
static const double ROUND_SECONDS = 0.05;

static int device;
static volatile sig_atomic_t signals;

static void on_tick(int number)
{
    (void)number;
    signals++;
}

static void require(bool success, const char *what)
{
    if (success)
        return;
    fprintf(stderr, "kmod_ticks: cannot %s: %s\n", what, strerror(errno));
    exit(1);
}

static void register_self(void)
{
    struct ulmt_registration self = {
        .version = ULMT_IOCTL_VERSION, .pid = getpid(), .signal = SIGUSR1, .period_us = ULMT_PERIOD_MAX_US};
    require(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_tick}, NULL) == 0, "handle the signal");
    device = open(ULMT_DEVICE, O_RDWR | O_CLOEXEC);
    require(device >= 0, "open " ULMT_DEVICE);
    require(ioctl(device, ULMT_IOC_REGISTER, &self) == 0, "register");
    require(ioctl(device, ULMT_IOC_ATTACH, 0UL) == 0, "attach");
}

static void set_ticks(bool on)
{
    require(ioctl(device, ULMT_IOC_TICKS, &(struct ulmt_ticks){.tid = (pid_t)syscall(SYS_gettid), .on = on}) == 0,
            "switch ticks");
}

static const char *clock_name(void)
{
    static const char *const names[] = {
        [ULMT_CLOCK_IBS] = "ibs", [ULMT_CLOCK_CYCLES] = "cycles", [ULMT_CLOCK_SOFTWARE] = "software"};
    struct ulmt_status status;
    require(ioctl(device, ULMT_IOC_STATUS, &status) == 0, "read the status");
    return names[status.clock];
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double time_work(long steps)
{
    double start = now();
    unsigned long state = 1;
    for (long i = 0; i < steps; i++) {
        state = state * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return now() - start;
}

static int compare(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static bool ticks_arrive(void)
{
    double deadline = now() + PATIENCE_SECONDS;
    signals = 0;
    set_ticks(true);
    while (!signals && now() < deadline)
        time_work(100000);
    set_ticks(false);
    return signals;
}

static int interrupted_sleeps(void)
{
    int count = 0;
    set_ticks(true);
    for (int i = 0; i < SLEEPS; i++)
        count += nanosleep(&(struct timespec){.tv_nsec = 10000}, NULL) != 0;
    set_ticks(false);
    return count;
}

// Rounds with and without ticks alternate, so that a drifting clock speed affects both alike.
static bool measure(long period_us, long steps)
{
    double ratios[ROUNDS], ticking_seconds = 0;
    require(ioctl(device, ULMT_IOC_SET_PERIOD, period_us) == 0, "set the period");
    if (!ticks_arrive()) {
        printf("period %4ld us: no signal came\n", period_us);
        return false;
    }
    signals = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double plain = time_work(steps);
        set_ticks(true);
        double ticking = time_work(steps);
        set_ticks(false);
        ratios[round] = ticking / plain;
        ticking_seconds += ticking;
    }
    qsort(ratios, ROUNDS, sizeof *ratios, compare);
    int received = signals, interrupted = interrupted_sleeps();
    printf("period %4ld us: a signal every %.1f us, overhead %.1f%%, %d of %d sleeps interrupted\n", period_us,
           ticking_seconds * 1e6 / received, (ratios[ROUNDS / 2] - 1) * 100, interrupted, SLEEPS);
    return interrupted == 0;
}

static long parse_period(const char *text)
{
    char *end;
    long period_us = strtol(text, &end, 10);
    if (*end == '\0' && period_us >= ULMT_PERIOD_MIN_US && period_us <= ULMT_PERIOD_MAX_US)
        return period_us;
    fprintf(stderr, "usage: kmod_ticks [PERIOD_US...], each from %d to %d\n", ULMT_PERIOD_MIN_US, ULMT_PERIOD_MAX_US);
    exit(2);
}

int main(int argc, char **argv)
{
    static char *defaults[] = {"100", "50", "25", NULL};
    char **periods = argc > 1 ? argv + 1 : defaults;
    for (char **period = periods; *period; period++)
        parse_period(*period);

    register_self();
    printf("clock: %s\n", clock_name());
    long steps = 1000000;
    while (time_work(steps) < ROUND_SECONDS)
        steps *= 2;

    bool passed = true;
    for (char **period = periods; *period; period++)
        passed &= measure(parse_period(*period), steps);
    require(ioctl(device, ULMT_IOC_UNREGISTER, (long)getpid()) == 0, "unregister");
    return !passed;
}
