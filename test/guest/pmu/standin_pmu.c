// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A stand-in for the PMUs that QEMU lacks, for tests alone. It takes the cycles
 * events that nobody else in the guest wants, holds them to IBS's rules, and
 * overflows them from real NMIs. A neighbouring CPU sends those, so they land
 * anywhere, as IBS's do. It does not keep to the period.
 *
 * It cannot be unloaded: Linux 6.1 accepts one hardware PMU per boot. Its
 * reference count is the number of its live events.
 */
#include <linux/hrtimer.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <asm/apic.h>
#include <asm/nmi.h>

#define NMI_INTERVAL_NS (700 * NSEC_PER_USEC)

enum {
	IBS_PER_TASK,
	IBS_PER_CPU_ONLY,
	PEBS
};

static unsigned int model = IBS_PER_TASK;
module_param(model, uint, 0644);
MODULE_PARM_DESC(model, "0: AMD on Linux 6.12, 1: AMD on Linux 6.1, 2: Intel");

struct counter {
	struct perf_event *event; /* the one that runs on this CPU */
	atomic_t nmi_sent;
	struct hrtimer neighbour_timer;
};

static DEFINE_PER_CPU(struct counter, counters);

static enum hrtimer_restart fire_at_neighbour(struct hrtimer *timer)
{
	int cpu = (smp_processor_id() + 1) % num_online_cpus();
	struct counter *counter = per_cpu_ptr(&counters, cpu);

	if (READ_ONCE(counter->event) && !atomic_xchg(&counter->nmi_sent, 1))
		apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	hrtimer_forward_now(timer, NMI_INTERVAL_NS);
	return HRTIMER_RESTART;
}

static int on_nmi(unsigned int type, struct pt_regs *interrupted)
{
	struct counter *counter = this_cpu_ptr(&counters);
	struct perf_event *event = READ_ONCE(counter->event);
	struct pt_regs regs = *interrupted;
	struct perf_sample_data data;

	if (!atomic_xchg(&counter->nmi_sent, 0))
		return NMI_DONE;
	if (event) {
		/* IBS reports the sampled op's mode, not the interrupted one.
		 */
		regs.cs = user_mode(interrupted) ? __KERNEL_CS : __USER_CS;
		perf_sample_data_init(&data, 0, event->hw.last_period);
		event->overflow_handler(event, &data, &regs);
	}
	return NMI_HANDLED;
}

static int check_period(struct perf_event *event, u64 period)
{
	return WARN_ON(!period || period % 16) ? -EINVAL : 0;
}

static int event_init(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool is_ibs = attr->precise_ip && model != PEBS;

	if (attr->type != PERF_TYPE_HARDWARE ||
	    attr->config != PERF_COUNT_HW_CPU_CYCLES)
		return -ENOENT;
	if (is_ibs && model == IBS_PER_CPU_ONLY)
		return -EINVAL;
	event->pmu->name = is_ibs ? "ibs_op" : "cpu";
	return check_period(event, attr->sample_period);
}

static void start(struct perf_event *event, int flags)
{
	this_cpu_write(counters.event, event);
}

static void stop(struct perf_event *event, int flags)
{
	this_cpu_write(counters.event, NULL);
}

static int add(struct perf_event *event, int flags)
{
	/* There is one counter: no thread may have two events. */
	WARN_ON(this_cpu_read(counters.event));
	start(event, flags);
	return 0;
}

static void read(struct perf_event *event)
{
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_hw_context,
	.capabilities = PERF_PMU_CAP_NO_EXCLUDE,
	.event_init = event_init,
	.check_period = check_period,
	.add = add,
	.del = stop,
	.start = start,
	.stop = stop,
	.read = read,
};

static void start_timer(void *unused)
{
	struct hrtimer *timer = this_cpu_ptr(&counters.neighbour_timer);

	hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	timer->function = fire_at_neighbour;
	hrtimer_start(timer, NMI_INTERVAL_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

static int __init standin_init(void)
{
	int error = register_nmi_handler(NMI_LOCAL, on_nmi, 0, "standin_pmu");

	if (error)
		return error;
	error = perf_pmu_register(&pmu, "standin", -1);
	if (error) {
		unregister_nmi_handler(NMI_LOCAL, "standin_pmu");
		return error;
	}
	on_each_cpu(start_timer, NULL, true);
	return 0;
}

module_init(standin_init);

MODULE_DESCRIPTION("A stand-in PMU for libulmt's tests");
MODULE_LICENSE("Dual MIT/GPL");
