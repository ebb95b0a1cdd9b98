/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The interface of /dev/ulmt, shared by the module and its users.
 *
 * A process registers itself and its threads attach themselves. The module then
 * sends a thread the chosen signal after a kick, after an alarm or at every
 * tick, and only while the thread runs user code.
 *
 * Every request returns 0, or -1 with errno set to:
 *   EPERM     the caller did not open this file (a forked child, a use after
 *             exec), or named a pid that is not its own
 *   EINVAL    a bad version, size, period, signal or flag
 *   EFAULT    a bad pointer
 *   ENOSPC    the cap on processes per user or threads per process is reached
 *   EBUSY     the process is already registered, or the thread attached
 *   ENOTCONN  the process is not registered through this file
 *   ESRCH     no such thread is attached
 *   ENOTTY    an unknown request
 */
#ifndef ULMT_IOCTL_H
#define ULMT_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define ULMT_DEVICE "/dev/ulmt"
#define ULMT_IOCTL_VERSION 1

/* The si_code of the module's signals, and of no others. */
#define ULMT_SIGNAL_CODE 0x756c

#define ULMT_PERIOD_MIN_US 25
#define ULMT_PERIOD_MAX_US 1000

/* Where ticks come from, best first. */
enum ulmt_clock {
	ULMT_CLOCK_NONE, /* no thread has attached yet */
	ULMT_CLOCK_IBS,
	ULMT_CLOCK_CYCLES,
	ULMT_CLOCK_SOFTWARE,
};

struct ulmt_registration {
	__u32 version; /* ULMT_IOCTL_VERSION */
	__s32 pid; /* the caller's own */
	__s32 signal; /* any but SIGKILL, SIGCONT and the four that stop */
	__u32 period_us; /* of the thread's own running time */
};

struct ulmt_alarm {
	__s32 tid;
	__u32 delay_us; /* replaces the thread's earlier alarm; 0 cancels it */
};

struct ulmt_ticks {
	__s32 tid;
	__u32 on; /* 1: a signal at every tick; 0: no longer */
};

/* Totals of the registration, threads that have gone included. */
struct ulmt_counters {
	__u64 ticks; /* interrupts from the clock */
	__u64 nmi_ticks; /* those of them that were NMIs */
	__u64 kicks;
	__u64 ipis; /* interrupts sent for kicks */
	__u64 signals;
	__u64 withheld; /* interrupts that came at a bad time for a signal */
};

struct ulmt_status {
	__u32 clock; /* enum ulmt_clock: the worst that any thread got */
	__u32 period_us;
	__u32 threads; /* attached and alive */
	__u32 ticking; /* those of them whose clock runs */
	struct ulmt_counters counters;
};

#define ULMT_IOC_TYPE 0xB9

/* Requests made with _IO() take a number, or 0, in place of a pointer. */
#define ULMT_IOC_REGISTER _IOW(ULMT_IOC_TYPE, 0x40, struct ulmt_registration)
#define ULMT_IOC_UNREGISTER _IO(ULMT_IOC_TYPE, 0x41) /* pid */
#define ULMT_IOC_ATTACH _IO(ULMT_IOC_TYPE, 0x42) /* 0: the calling thread */
#define ULMT_IOC_DETACH _IO(ULMT_IOC_TYPE, 0x43) /* 0: the calling thread */
#define ULMT_IOC_SET_PERIOD _IO(ULMT_IOC_TYPE, 0x44) /* microseconds */
#define ULMT_IOC_KICK _IO(ULMT_IOC_TYPE, 0x45) /* tid */
#define ULMT_IOC_ALARM _IOW(ULMT_IOC_TYPE, 0x46, struct ulmt_alarm)
#define ULMT_IOC_TICKS _IOW(ULMT_IOC_TYPE, 0x47, struct ulmt_ticks)
#define ULMT_IOC_STATUS _IOR(ULMT_IOC_TYPE, 0x48, struct ulmt_status)

#endif /* ULMT_IOCTL_H */
