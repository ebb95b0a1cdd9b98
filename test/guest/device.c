#include "device.h"

#include <fcntl.h>
#include <sys/wait.h>

// Only a hang reaches it.
enum { CASE_TIMEOUT_S = 300 };

int device;
_Thread_local atomic_long signals_here;

static void count_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK_EQ(info->si_code, ULMT_SIGNAL_CODE);
    signals_here++;
}

static const struct test_case *current_case;

static void run_current_case(void)
{
    struct sigaction action = {.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO};
    CHECK(sigaction(TEST_SIGNAL, &action, NULL) == 0);
    alarm(CASE_TIMEOUT_S);
    device = open_device();
    current_case->run();
}

int run_cases(const struct test_case *cases)
{
    const char *phase = getenv("PHASE");
    for (current_case = cases; current_case->name; current_case++) {
        int outcome = wait_for(spawn(run_current_case));
        if (WIFSIGNALED(outcome))
            dprintf(STDOUT_FILENO, "%s died of signal %d\n", current_case->name, WTERMSIG(outcome));
        dprintf(STDOUT_FILENO, "%s %s: %s\n", outcome ? "FAIL" : "PASS", phase ? phase : "", current_case->name);
    }
    return 0;
}

int open_device(void)
{
    int file = open(ULMT_DEVICE, O_RDWR);
    CHECK(file >= 0);
    return file;
}

struct ulmt_registration valid_registration(void)
{
    return (struct ulmt_registration){ULMT_IOCTL_VERSION, getpid(), TEST_SIGNAL, PERIOD_US};
}

int try_register(int file)
{
    struct ulmt_registration request = valid_registration();
    return ioctl(file, ULMT_IOC_REGISTER, &request);
}

void register_and_attach(void)
{
    CHECK_FAILS(try_register(device), 0);
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), 0);
}

int set_ticks(pid_t tid, unsigned on)
{
    return ioctl(device, ULMT_IOC_TICKS, &(struct ulmt_ticks){tid, on});
}

int set_alarm(pid_t tid, unsigned delay_us)
{
    return ioctl(device, ULMT_IOC_ALARM, &(struct ulmt_alarm){tid, delay_us});
}

struct ulmt_status status(void)
{
    struct ulmt_status result;
    CHECK_FAILS(ioctl(device, ULMT_IOC_STATUS, &result), 0);
    return result;
}

int64_t now_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void compute_a_little(void)
{
    for (volatile int i = 0; i < 10000; i++)
        continue;
}

void sleep_a_little(void)
{
    usleep(1000);
}

void compute_for_us(int64_t duration)
{
    int64_t end = now_us(CLOCK_THREAD_CPUTIME_ID) + duration;
    while (now_us(CLOCK_THREAD_CPUTIME_ID) < end)
        compute_a_little();
}

void compute_until_signals(long count)
{
    while (signals_here < count)
        continue;
}

pid_t spawn(void (*run)(void))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        run();
        _exit(0);
    }
    return child;
}

int wait_for(pid_t child)
{
    int outcome;
    CHECK_EQ(waitpid(child, &outcome, 0), child);
    return outcome;
}

static void *run_peer(void *argument)
{
    struct peer *peer = argument;
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), 0);
    peer->signals = &signals_here;
    peer->tid = gettid();
    while (!peer->stop)
        peer->body();
    return NULL;
}

void start_peer(struct peer *peer, void (*body)(void))
{
    *peer = (struct peer){.body = body};
    CHECK(pthread_create(&peer->thread, NULL, run_peer, peer) == 0);
    while (!peer->tid)
        sleep_a_little();
}

void stop_peer(struct peer *peer)
{
    peer->stop = true;
    CHECK(pthread_join(peer->thread, NULL) == 0);
}
