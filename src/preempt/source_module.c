// The kernel module as a source of interrupts. It keeps a kick until the thread runs user code, and retries by its own
// ticks, so neither a timer nor a handshake with blocking calls is needed here.
#include "base/message.h"
#include "base/options.h"
#include "base/system.h"
#include "preempt/source.h"

#include <errno.h>
#include <fcntl.h>
#include <ulmt_ioctl.h>
#include <unistd.h>

static int device = -1;
static atomic_uint worst_clock; // enum ulmt_clock

static long request(unsigned long code, long argument)
{
    return system_call(SYS_ioctl, device, (long)code, argument, 0);
}

static void command(unsigned long code, long argument)
{
    long result = request(code, argument);
    if (unlikely(result < 0 && result != -ESRCH))
        SAY_ONCE("the program closed libulmt's descriptor of " ULMT_DEVICE ", so tasks are no longer preempted; "
                 "set ULMT_PREEMPT=signal");
}

static void close_device(void)
{
    system_call(SYS_close, device, 0, 0, 0);
    device = -1;
}

// Keeps off the standard streams' numbers, which a program may have closed and mean to reuse.
static long open_device(void)
{
    long first = system_call(SYS_openat, AT_FDCWD, (long)ULMT_DEVICE, O_RDWR | O_CLOEXEC, 0);
    if (first < 0 || first > STDERR_FILENO)
        return first;
    long moved = system_call(SYS_fcntl, first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1, 0);
    system_call(SYS_close, first, 0, 0, 0);
    return moved;
}

static const char *why_not_opened(long error)
{
    switch (error) {
    case ENOENT:
    case ENODEV:
    case ENXIO:
        return "the kernel module is not loaded (" ULMT_DEVICE " is missing)";
    case EACCES:
    case EPERM:
        return "this user may not open " ULMT_DEVICE " (join the group ulmt)";
    case EMFILE:
    case ENFILE:
        return "too many files are open for " ULMT_DEVICE;
    default:
        return ULMT_DEVICE " cannot be opened";
    }
}

static const char *why_not_registered(long error)
{
    switch (error) {
    case ENOSPC:
        return "this user has reached the kernel module's max_processes";
    case EBUSY:
        return "the program itself is registered with " ULMT_DEVICE;
    case EINVAL:
        return "the kernel module is of another version, or refuses ULMT_SIGNAL";
    default:
        return ULMT_DEVICE " refuses this process";
    }
}

static const char *module_open(void)
{
    // A forked child has its parent's file, unless it has closed that and reused the number. Only ours says EPERM.
    if (device >= 0 && request(ULMT_IOC_KICK, 0) == -EPERM)
        close_device();
    long opened = open_device();
    device = opened < 0 ? -1 : (int)opened;
    if (opened < 0)
        return why_not_opened(-opened);

    struct ulmt_registration self = {.version = ULMT_IOCTL_VERSION,
                                     .pid = (pid_t)system_call(SYS_getpid, 0, 0, 0, 0),
                                     .signal = options.signal,
                                     .period_us = options.tick_us};
    long result = request(ULMT_IOC_REGISTER, (long)&self);
    if (result == 0)
        return NULL;
    close_device();
    return why_not_registered(-result);
}

static const char *module_name(void)
{
    if (options.preempt != PREEMPT_IBS)
        return "kmod";
    unsigned clock = load_relaxed(&worst_clock);
    return clock == ULMT_CLOCK_CYCLES ? "ibs-on-cycles" : clock == ULMT_CLOCK_SOFTWARE ? "ibs-on-software" : "ibs";
}

static void check_that_ticks_are_ibs(void)
{
    struct ulmt_status status = {0};
    request(ULMT_IOC_STATUS, (long)&status);
    if (status.clock != ULMT_CLOCK_CYCLES && status.clock != ULMT_CLOCK_SOFTWARE)
        return;
    store_relaxed(&worst_clock, status.clock);
    SAY_ONCE("ULMT_PREEMPT=ibs: this CPU or kernel has no per-task IBS (Linux 6.12 on AMD has); using the %s clock",
             status.clock == ULMT_CLOCK_CYCLES ? "cycles" : "software");
}

static int module_attach(struct source_thread *thread)
{
    (void)thread;
    long result = request(ULMT_IOC_ATTACH, 0);
    if (result == 0 && options.preempt == PREEMPT_IBS)
        check_that_ticks_are_ibs();
    return (int)-result;
}

static void module_detach(struct source_thread *thread)
{
    (void)thread;
    request(ULMT_IOC_DETACH, 0);
}

static void module_set_alarm(struct source_thread *thread, uint64_t delay)
{
    uint64_t delay_us = delay / 1000 + (delay % 1000 != 0);
    struct ulmt_alarm alarm = {.tid = thread->id, .delay_us = delay_us < UINT32_MAX ? delay_us : UINT32_MAX};
    command(ULMT_IOC_ALARM, (long)&alarm);
}

static void module_set_ticks(struct source_thread *thread, bool on)
{
    struct ulmt_ticks ticks = {.tid = thread->id, .on = on};
    command(ULMT_IOC_TICKS, (long)&ticks);
}

static void module_kick(const struct source_thread *thread)
{
    command(ULMT_IOC_KICK, thread->id);
}

const struct source module_source = {
    .open = module_open,
    .name = module_name,
    .signal_code = ULMT_SIGNAL_CODE,
    .disturbs_system_calls = false,
    .attach = module_attach,
    .detach = module_detach,
    .set_alarm = module_set_alarm,
    .set_ticks = module_set_ticks,
    .kick = module_kick,
};
