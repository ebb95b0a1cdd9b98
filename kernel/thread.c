// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * An attached thread wants its signal when it was kicked, when its alarm has
 * expired, or at every tick. The signal is only ever sent from an interrupt
 * that found the thread in user code, so it cannot cut a system call short.
 *
 * A kick tries an IPI first. If that misses, the request stays, and the
 * thread's clock runs until a tick delivers it. Starting and stopping the clock
 * may sleep, so handlers leave both to a work item.
 */
#include <linux/ktime.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <asm/syscall.h>

#include "ulmt_module.h"

/* Requests come in runs, and restarting a clock costs more than a few ticks. */
#define IDLE_TICKS_BEFORE_STOP 8

/* A distant alarm slows the clock, and is late by a quarter at most. */
#define TICKS_PER_ALARM 4

bool ulmt_thread_is_gone(const struct ulmt_thread *thread)
{
	return (READ_ONCE(thread->task->flags) & PF_EXITING) ||
	       READ_ONCE(thread->task->self_exec_id) != thread->exec_id;
}

/* The period that the thread's requests call for; 0 if there are none. */
static u32 needed_period(struct ulmt_thread *thread)
{
	if (thread->periodic || atomic_read(&thread->kicked))
		return thread->period_us;
	if (!atomic64_read(&thread->alarm_ns))
		return 0;
	return clamp_t(u32, thread->alarm_delay_us / TICKS_PER_ALARM,
		       thread->period_us, ULMT_PERIOD_MAX_US);
}

static void update_clock(struct ulmt_thread *thread)
{
	lockdep_assert_held(&thread->lock);
	ulmt_clock_set(&thread->clock, needed_period(thread));
}

static void adjust_clock(struct work_struct *work)
{
	struct ulmt_thread *thread =
		container_of(work, struct ulmt_thread, adjust_clock);

	mutex_lock(&thread->lock);
	update_clock(thread);
	mutex_unlock(&thread->lock);
}

/* The one decision: may this interrupt end in the thread's signal handler? */
static bool may_signal(const struct ulmt_thread *thread)
{
	if (thread->task != current || ulmt_thread_is_gone(thread))
		return false;
	/* A blocked signal would fire later, inside ppoll() or sigsuspend(). */
	if (sigismember(&current->blocked, thread->signal))
		return false;
	/* Ours would merge with the program's own, or pile up behind it. */
	if (sigismember(&current->pending.signal, thread->signal))
		return false;
	/*
	 * The interrupt's own registers cannot tell: there are none in an IPI,
	 * and IBS rewrites them. Those saved on entry from user mode can.
	 */
	return syscall_get_nr(current, task_pt_regs(current)) == -1;
}

static bool send_signal(struct ulmt_thread *thread)
{
	struct kernel_siginfo info;

	clear_siginfo(&info);
	info.si_signo = thread->signal;
	info.si_code = ULMT_SIGNAL_CODE;
	if (send_sig_info(thread->signal, &info, current))
		return false;
	atomic64_inc(&thread->signals);
	return true;
}

/* Serves every request that is due; false if one has to wait. */
static bool deliver(struct ulmt_thread *thread, bool due)
{
	s64 alarm = atomic64_read(&thread->alarm_ns);
	bool expired = alarm && ktime_get_mono_fast_ns() >= alarm;

	if (!due && !expired && !atomic_read(&thread->kicked))
		return true;
	if (!may_signal(thread)) {
		atomic64_inc(&thread->withheld);
		return false;
	}
	/*
	 * The exchange pairs with the one in ulmt_thread_kick(): the signal
	 * handler sees what every kicker served here wrote before its kick.
	 */
	due |= atomic_xchg(&thread->kicked, 0);
	if (expired && atomic64_cmpxchg(&thread->alarm_ns, alarm, 0) == alarm)
		due = true;
	if (!due || send_signal(thread))
		return true;
	/* No room to queue a real-time signal: ask again. */
	atomic_set(&thread->kicked, 1);
	return false;
}

static void on_tick(struct ulmt_thread *thread)
{
	bool periodic = READ_ONCE(thread->periodic);

	if (periodic || atomic_read(&thread->kicked) ||
	    atomic64_read(&thread->alarm_ns)) {
		thread->idle_ticks = 0;
		deliver(thread, periodic);
	} else if (++thread->idle_ticks >= IDLE_TICKS_BEFORE_STOP) {
		thread->idle_ticks = 0;
		queue_work(system_highpri_wq, &thread->adjust_clock);
	}
}

static void after_nmi(struct irq_work *work)
{
	on_tick(container_of(work, struct ulmt_thread, after_nmi));
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	struct ulmt_thread *thread = event->overflow_handler_context;

	atomic64_inc(&thread->ticks);
	if (!in_nmi()) {
		on_tick(thread);
		return;
	}
	/* Sending a signal takes locks, which an NMI must not. */
	atomic64_inc(&thread->nmi_ticks);
	irq_work_queue(&thread->after_nmi);
}

static void on_ipi(void *argument)
{
	struct ulmt_thread *thread = argument;

	/* Pairs with the exchange in ulmt_thread_kick(); see send_ipi(). */
	smp_mb();
	if (!deliver(thread, false))
		queue_work(system_highpri_wq, &thread->adjust_clock);
	/* The last use of the thread: ulmt_thread_destroy() waits for it. */
	if (atomic_dec_and_test(&thread->ipis_in_flight))
		wake_up_var(&thread->ipis_in_flight);
}

/* True if on_ipi() will run and see the kick. */
static bool send_ipi(struct ulmt_thread *thread)
{
	struct task_struct *task = thread->task;
	int error;

	/* Never disturb a CPU that runs somebody else. */
	if (task == current || !READ_ONCE(task->on_cpu))
		return false;
	atomic_inc(&thread->ipis_in_flight);
	error = smp_call_function_single_async(task_cpu(task),
					       &thread->kick_call);
	if (error)
		atomic_dec(&thread->ipis_in_flight);
	else
		atomic64_inc(&thread->ipis);
	/* Busy: the last IPI's handler has yet to start, and serves both. */
	return !error || error == -EBUSY;
}

void ulmt_thread_kick(struct ulmt_thread *thread)
{
	atomic64_inc(&thread->kicks);
	mutex_lock(&thread->lock);
	/* Pairs with the barrier in on_ipi() and the exchange in deliver(). */
	atomic_xchg(&thread->kicked, 1);
	if (!send_ipi(thread))
		update_clock(thread);
	mutex_unlock(&thread->lock);
}

void ulmt_thread_set_alarm(struct ulmt_thread *thread, u32 delay_us)
{
	u64 expiry = ktime_get_mono_fast_ns() + (u64)delay_us * NSEC_PER_USEC;

	mutex_lock(&thread->lock);
	thread->alarm_delay_us = delay_us;
	atomic64_set(&thread->alarm_ns, delay_us ? expiry : 0);
	/* After a cancellation the clock stops by itself. */
	if (delay_us)
		update_clock(thread);
	mutex_unlock(&thread->lock);
}

void ulmt_thread_set_periodic(struct ulmt_thread *thread, bool on)
{
	mutex_lock(&thread->lock);
	WRITE_ONCE(thread->periodic, on);
	update_clock(thread);
	mutex_unlock(&thread->lock);
}

void ulmt_thread_set_period(struct ulmt_thread *thread, u32 period_us)
{
	mutex_lock(&thread->lock);
	thread->period_us = period_us;
	update_clock(thread);
	mutex_unlock(&thread->lock);
}

void ulmt_thread_add_counters(const struct ulmt_thread *thread,
			      struct ulmt_counters *sum)
{
	sum->ticks += atomic64_read(&thread->ticks);
	sum->nmi_ticks += atomic64_read(&thread->nmi_ticks);
	sum->kicks += atomic64_read(&thread->kicks);
	sum->ipis += atomic64_read(&thread->ipis);
	sum->signals += atomic64_read(&thread->signals);
	sum->withheld += atomic64_read(&thread->withheld);
}

/* Attaches the calling thread. */
struct ulmt_thread *ulmt_thread_create(int signal, u32 period_us)
{
	struct ulmt_thread *thread;
	int error;

	thread = kzalloc(sizeof(*thread), GFP_KERNEL_ACCOUNT);
	if (!thread)
		return ERR_PTR(-ENOMEM);
	error = ulmt_clock_open(&thread->clock, on_overflow, thread);
	if (error) {
		kfree(thread);
		return ERR_PTR(error);
	}
	thread->task = get_task_struct(current);
	thread->exec_id = current->self_exec_id;
	thread->signal = signal;
	thread->period_us = period_us;
	init_irq_work(&thread->after_nmi, after_nmi);
	mutex_init(&thread->lock);
	INIT_WORK(&thread->adjust_clock, adjust_clock);
	thread->kick_call.func = on_ipi;
	thread->kick_call.info = thread;
	return thread;
}

/* The caller keeps requests away. Each step silences the next one's cause. */
void ulmt_thread_destroy(struct ulmt_thread *thread)
{
	mutex_lock(&thread->lock);
	ulmt_clock_close(&thread->clock);
	mutex_unlock(&thread->lock);
	irq_work_sync(&thread->after_nmi);
	wait_var_event(&thread->ipis_in_flight,
		       !atomic_read_acquire(&thread->ipis_in_flight));
	cancel_work_sync(&thread->adjust_clock);
	put_task_struct(thread->task);
	kfree(thread);
}
