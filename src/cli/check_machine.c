// ulmt check: the sources of interrupts that this machine has.
#include "base/options.h"
#include "cli/check.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <ulmt_ioctl.h>
#include <unistd.h>

static const char topic[] = "interrupts";

// Registers this process for a moment, since the module chooses its clock when a thread attaches.
static int ask_module(struct ulmt_status *status)
{
    int device = open(ULMT_DEVICE, O_RDWR | O_CLOEXEC);
    if (device < 0)
        return errno;
    struct ulmt_registration registration = {ULMT_IOCTL_VERSION, getpid(), options.signal, (__u32)options.tick_us};
    bool failed = ioctl(device, ULMT_IOC_REGISTER, &registration) || ioctl(device, ULMT_IOC_ATTACH, 0) ||
                  ioctl(device, ULMT_IOC_STATUS, status);
    int error = failed ? errno : 0;
    close(device);
    return error;
}

void check_machine(void)
{
    struct ulmt_status status = {0};
    int error = ask_module(&status);
    finding(topic, "signal, timer: available");
    if (error == ENOENT)
        finding(topic, "kmod, ibs: not available, as the kernel module is not loaded");
    else if (error)
        finding(topic, "kmod, ibs: not available: " ULMT_DEVICE ": %s", strerror(error));
    else if (status.clock == ULMT_CLOCK_IBS)
        finding(topic, "kmod, ibs: available");
    else
        finding(topic, "kmod: available; ibs: on the %s clock, as the kernel offers no IBS for a single thread",
                status.clock == ULMT_CLOCK_CYCLES ? "cycles" : "software");
}
