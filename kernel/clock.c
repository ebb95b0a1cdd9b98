// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A thread's clock is a per-task perf event, so the kernel's own drivers
 * program the hardware, share it with profilers and follow context switches.
 * It advances only while the thread runs.
 */
#include <linux/module.h>
#include <linux/string.h>
#include <asm/cpufeature.h>
#include <asm/tsc.h>

#include "ulmt_module.h"

#define IBS_PERIOD_STEP 16

/* Linux before 5.13 reads the bit, but has no name for it. */
#ifndef X86_FEATURE_HYBRID_CPU
#define X86_FEATURE_HYBRID_CPU (18 * 32 + 15)
#endif

static unsigned int best_clock = ULMT_CLOCK_IBS;
module_param(best_clock, uint, 0644);
MODULE_PARM_DESC(best_clock, "First clock to try: 1 IBS, 2 cycles, 3 software");

static u64 event_period(enum ulmt_clock kind, u32 period_us)
{
	if (kind == ULMT_CLOCK_SOFTWARE)
		return (u64)period_us * NSEC_PER_USEC;
	return round_up((u64)period_us * tsc_khz / USEC_PER_MSEC,
			IBS_PERIOD_STEP);
}

/*
 * A cycles event on a hybrid CPU counts on one type of core only: a thread on
 * the other type would wait for ever.
 */
static bool has_cycle_clocks(void)
{
	return tsc_khz && !boot_cpu_has(X86_FEATURE_HYBRID_CPU);
}

static struct perf_event *create_event(enum ulmt_clock kind,
				       perf_overflow_handler_t handler,
				       void *context)
{
	/* No exclude_kernel or its kin: IBS refuses them all. */
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = event_period(kind, ULMT_PERIOD_MAX_US),
		.precise_ip = kind == ULMT_CLOCK_IBS,
		.disabled = 1,
#if LINUX_VERSION_CODE >= KERNEL_VERSION(5, 13, 0)
		/* Else it ticks until the file is closed, but sends nothing. */
		.remove_on_exec = 1,
#endif
	};
	struct perf_event *event;

	if (kind == ULMT_CLOCK_SOFTWARE) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_TASK_CLOCK;
	} else if (!has_cycle_clocks()) {
		return ERR_PTR(-ENODEV);
	}
	event = perf_event_create_kernel_counter(&attr, -1, current, handler,
						 context);
	if (IS_ERR(event) || kind != ULMT_CLOCK_IBS)
		return event;

	/* AMD's driver forwards precise cycles to IBS; Intel's gives PEBS. */
	if (!strcmp(event->pmu->name, "ibs_op"))
		return event;
	perf_event_release_kernel(event);
	return ERR_PTR(-ENODEV);
}

/* Gives the calling thread the best clock there is, stopped. */
int ulmt_clock_open(struct ulmt_thread_clock *clock,
		    perf_overflow_handler_t handler, void *context)
{
	enum ulmt_clock kind = clamp_t(unsigned int, READ_ONCE(best_clock),
				       ULMT_CLOCK_IBS, ULMT_CLOCK_SOFTWARE);
	struct perf_event *event = create_event(kind, handler, context);

	while (IS_ERR(event) && kind != ULMT_CLOCK_SOFTWARE)
		event = create_event(++kind, handler, context);
	if (IS_ERR(event))
		return PTR_ERR(event);
	clock->event = event;
	clock->kind = kind;
	clock->period_us = 0;
	return 0;
}

/* A period of 0 stops the clock. May sleep. */
void ulmt_clock_set(struct ulmt_thread_clock *clock, u32 period_us)
{
	struct perf_event *event = clock->event;
	u64 period = event_period(clock->kind, period_us);

	if (!event || period_us == clock->period_us)
		return;
	if (!period_us) {
		perf_event_disable(event);
	} else {
		if (period != event->attr.sample_period)
			perf_event_period(event, period);
		if (!clock->period_us)
			perf_event_enable(event);
	}
	WRITE_ONCE(clock->period_us, period_us);
}

/* The handler is not running, and will not run, once this returns. */
void ulmt_clock_close(struct ulmt_thread_clock *clock)
{
	perf_event_release_kernel(clock->event);
	clock->event = NULL;
}
