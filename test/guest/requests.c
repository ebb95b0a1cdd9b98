// Each mistake gets its documented errno, and changes nothing.
#include "device.h"

#include <string.h>
#include <sys/mman.h>

static void check_refused(struct ulmt_registration request, int error)
{
    CHECK_FAILS(ioctl(device, ULMT_IOC_REGISTER, &request), error);
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), ENOTCONN);
}

static void registers_and_unregisters(void)
{
    CHECK_FAILS(ioctl(device, ULMT_IOC_UNREGISTER, (long)getpid()), ENOTCONN);
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)gettid()), ENOTCONN);
    for (int round = 0; round < 2 * MAX_PROCESSES; round++) {
        CHECK_FAILS(try_register(device), 0);
        CHECK_EQ(status().clock, ULMT_CLOCK_NONE);
        CHECK_EQ(status().threads, 0);
        CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), 0);
        CHECK_EQ(status().threads, 1);
        CHECK_FAILS(ioctl(device, ULMT_IOC_UNREGISTER, (long)getpid()), 0);
    }
}

static void refuses_other_pids(void)
{
    const pid_t others[] = {getppid(), 1, 0, -1};
    struct ulmt_registration request = valid_registration();
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        request.pid = others[i];
        check_refused(request, EPERM);
    }
    register_and_attach();
    CHECK_FAILS(ioctl(device, ULMT_IOC_UNREGISTER, (long)getppid()), EPERM);
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)getppid()), ESRCH);
    CHECK_FAILS(set_ticks(getppid(), 1), ESRCH);
    CHECK_FAILS(set_alarm(-1, 1), ESRCH);
}

static void use_inherited_file(void)
{
    CHECK_FAILS(try_register(device), EPERM);
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), EPERM);
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)getppid()), EPERM);
    CHECK_FAILS(ioctl(device, ULMT_IOC_UNREGISTER, (long)getppid()), EPERM);
    device = open_device();
    register_and_attach();
}

static void refuses_forked_child(void)
{
    register_and_attach();
    CHECK_EQ(wait_for(spawn(use_inherited_file)), 0);
    CHECK_EQ(status().threads, 1);
}

enum { FILE_ACROSS_EXEC = 99 };

// The signal has no handler now, so one more tick would kill the process.
static int after_exec(void)
{
    compute_for_us(50L * PERIOD_US);
    device = FILE_ACROSS_EXEC;
    use_inherited_file();
    return 0;
}

static void refuses_use_after_exec(void)
{
    CHECK_EQ(dup2(device, FILE_ACROSS_EXEC), FILE_ACROSS_EXEC);
    register_and_attach();
    CHECK_FAILS(set_ticks(gettid(), 1), 0);
    compute_until_signals(1);
    execl("/proc/self/exe", "requests", "after-exec", NULL);
    CHECK(!"exec failed");
}

static void refuses_bad_periods(void)
{
    const unsigned long periods[] = {0, ULMT_PERIOD_MIN_US - 1, ULMT_PERIOD_MAX_US + 1, UINT32_MAX};
    struct ulmt_registration request = valid_registration();
    for (size_t i = 0; i < sizeof periods / sizeof *periods; i++) {
        request.period_us = periods[i];
        check_refused(request, EINVAL);
    }
    register_and_attach();
    for (size_t i = 0; i < sizeof periods / sizeof *periods; i++)
        CHECK_FAILS(ioctl(device, ULMT_IOC_SET_PERIOD, periods[i]), EINVAL);
    CHECK_FAILS(ioctl(device, ULMT_IOC_SET_PERIOD, (1UL << 32) + 100), EINVAL);
    CHECK_EQ(status().period_us, PERIOD_US);
    CHECK_FAILS(ioctl(device, ULMT_IOC_SET_PERIOD, (long)ULMT_PERIOD_MIN_US), 0);
    CHECK_FAILS(ioctl(device, ULMT_IOC_SET_PERIOD, (long)ULMT_PERIOD_MAX_US), 0);
    CHECK_EQ(status().period_us, ULMT_PERIOD_MAX_US);
}

static void refuses_bad_signals(void)
{
    const int signals[] = {0, -1, SIGRTMAX + 1, SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    struct ulmt_registration request = valid_registration();
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        request.signal = signals[i];
        check_refused(request, EINVAL);
    }
}

static void refuses_bad_versions_sizes_and_flags(void)
{
    struct ulmt_registration request = valid_registration();
    CHECK_FAILS(ioctl(device, _IOW(ULMT_IOC_TYPE, _IOC_NR(ULMT_IOC_REGISTER), char[8]), &request), EINVAL);
    CHECK_FAILS(ioctl(device, _IOW(ULMT_IOC_TYPE, _IOC_NR(ULMT_IOC_REGISTER), char[4096]), &request), EINVAL);
    CHECK_FAILS(ioctl(device, _IO(ULMT_IOC_TYPE, 0xff), 0UL), ENOTTY);
    CHECK_FAILS(ioctl(device, TIOCGWINSZ, &request), ENOTTY);
    request.version++;
    check_refused(request, EINVAL);
    register_and_attach();
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 1UL), EINVAL);
    CHECK_FAILS(ioctl(device, ULMT_IOC_DETACH, 1UL), EINVAL);
    CHECK_FAILS(set_ticks(gettid(), 2), EINVAL);
}

static void refuses_bad_pointers(void)
{
    char *page = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED && mprotect(page + 4096, 4096, PROT_NONE) == 0);
    CHECK_FAILS(ioctl(device, ULMT_IOC_REGISTER, NULL), EFAULT);
    CHECK_FAILS(ioctl(device, ULMT_IOC_REGISTER, page + 4096 - 8), EFAULT);
    register_and_attach();
    CHECK_FAILS(ioctl(device, ULMT_IOC_ALARM, NULL), EFAULT);
    CHECK_FAILS(ioctl(device, ULMT_IOC_TICKS, NULL), EFAULT);
    CHECK_FAILS(ioctl(device, ULMT_IOC_STATUS, page), EFAULT);
}

static void refuses_doubles(void)
{
    register_and_attach();
    CHECK_FAILS(try_register(device), EBUSY);
    CHECK_FAILS(try_register(open_device()), EBUSY);
    CHECK_FAILS(ioctl(device, ULMT_IOC_ATTACH, 0UL), EBUSY);
    CHECK_FAILS(ioctl(device, ULMT_IOC_DETACH, 0UL), 0);
    CHECK_FAILS(ioctl(device, ULMT_IOC_DETACH, 0UL), ESRCH);
    CHECK_FAILS(ioctl(device, ULMT_IOC_KICK, (long)gettid()), ESRCH);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {
        CASE(registers_and_unregisters),
        CASE(refuses_other_pids),
        CASE(refuses_forked_child),
        CASE(refuses_use_after_exec),
        CASE(refuses_bad_periods),
        CASE(refuses_bad_signals),
        CASE(refuses_bad_versions_sizes_and_flags),
        CASE(refuses_bad_pointers),
        CASE(refuses_doubles),
        {0},
    };
    return argc == 2 && strcmp(argv[1], "after-exec") == 0 ? after_exec() : run_cases(cases);
}
