/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * device.c  /dev/ulmt: who may register, and the requests
 * thread.c  what an attached thread has asked for, and its delivery
 * clock.c   the perf event that makes a thread's ticks
 *
 * Lock order: ulmt_process.lock, then the registry's or ulmt_thread.lock.
 * Interrupt handlers and work items never take ulmt_process.lock.
 */
#ifndef ULMT_MODULE_H
#define ULMT_MODULE_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/smp.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#include "ulmt_ioctl.h"

#if !defined(CONFIG_X86_64) || !defined(CONFIG_SMP) || \
	!defined(CONFIG_PERF_EVENTS)
#error "ulmt needs an x86-64 kernel with CONFIG_SMP and CONFIG_PERF_EVENTS"
#endif
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)
#error "ulmt needs Linux 5.10 or later; the library works without the module"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "ulmt sends signals from interrupts, which PREEMPT_RT forbids"
#endif

/* The caller serialises all calls on one clock. */
struct ulmt_thread_clock {
	struct perf_event *event; /* NULL once closed */
	enum ulmt_clock kind;
	u32 period_us; /* 0 while stopped */
};

int ulmt_clock_open(struct ulmt_thread_clock *clock,
		    perf_overflow_handler_t handler, void *context);
void ulmt_clock_set(struct ulmt_thread_clock *clock, u32 period_us);
void ulmt_clock_close(struct ulmt_thread_clock *clock);

struct ulmt_thread {
	/* Constant. */
	struct task_struct *task;
	u64 exec_id;
	int signal;

	/* Under the lock, which also serialises the uses of kick_call. */
	struct mutex lock;
	struct ulmt_thread_clock clock;
	u32 period_us;
	u32 alarm_delay_us;

	/* The requests: made under the lock, served by handlers. */
	bool periodic;
	atomic_t kicked;
	atomic64_t alarm_ns; /* 0: none */

	/* Handlers alone. */
	unsigned int idle_ticks;

	struct irq_work after_nmi;
	struct work_struct adjust_clock;
	call_single_data_t kick_call;
	atomic_t ipis_in_flight;

	/* See struct ulmt_counters. */
	atomic64_t ticks, nmi_ticks, kicks, ipis, signals, withheld;
};

struct ulmt_thread *ulmt_thread_create(int signal, u32 period_us);
void ulmt_thread_destroy(struct ulmt_thread *thread);
bool ulmt_thread_is_gone(const struct ulmt_thread *thread);
void ulmt_thread_kick(struct ulmt_thread *thread);
void ulmt_thread_set_alarm(struct ulmt_thread *thread, u32 delay_us);
void ulmt_thread_set_periodic(struct ulmt_thread *thread, bool on);
void ulmt_thread_set_period(struct ulmt_thread *thread, u32 period_us);
void ulmt_thread_add_counters(const struct ulmt_thread *thread,
			      struct ulmt_counters *sum);

#endif /* ULMT_MODULE_H */
