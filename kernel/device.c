// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * /dev/ulmt. An open file belongs to the program that opened it: its thread
 * group, until exec. Through it that program can interrupt its own threads and
 * nobody else's, as tgkill() and timer_create() already allow.
 */
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "ulmt_module.h"

static_assert(sizeof(struct ulmt_registration) == 16);
static_assert(sizeof(struct ulmt_alarm) == 8);
static_assert(sizeof(struct ulmt_ticks) == 8);
static_assert(sizeof(struct ulmt_status) == 64);

static unsigned int max_processes = 1024;
module_param(max_processes, uint, 0644);
MODULE_PARM_DESC(max_processes, "Registered processes per user");

static unsigned int max_threads = 1024;
module_param(max_threads, uint, 0644);
MODULE_PARM_DESC(max_threads, "Attached threads per process");

/* One for each open file. */
struct ulmt_process {
	struct pid *group;
	u64 exec_id;
	kuid_t user;

	/* Read-locked to use a thread, write-locked to change what follows. */
	struct rw_semaphore lock;
	struct list_head registry_entry;
	int signal; /* 0 unless registered */
	u32 period_us;
	enum ulmt_clock worst_clock;
	struct xarray threads; /* by tid, as the process sees it */
	unsigned int thread_count;
	struct ulmt_counters retired; /* of threads no longer attached */
};

static LIST_HEAD(registry);
static DEFINE_MUTEX(registry_lock);

/* One registration per process means one event per thread, across all files. */
static int check_registry(const struct ulmt_process *process)
{
	const struct ulmt_process *other;
	unsigned int of_user = 0;

	list_for_each_entry(other, &registry, registry_entry) {
		if (other->group == process->group &&
		    other->exec_id == process->exec_id)
			return -EBUSY;
		of_user += uid_eq(other->user, process->user);
	}
	return of_user < READ_ONCE(max_processes) ? 0 : -ENOSPC;
}

static int enter_registry(struct ulmt_process *process)
{
	int error;

	mutex_lock(&registry_lock);
	error = check_registry(process);
	if (!error)
		list_add(&process->registry_entry, &registry);
	mutex_unlock(&registry_lock);
	return error;
}

static bool is_valid_period(unsigned long period_us)
{
	return period_us >= ULMT_PERIOD_MIN_US &&
	       period_us <= ULMT_PERIOD_MAX_US;
}

static bool is_valid_signal(int signal)
{
	return signal > 0 && valid_signal(signal) && signal != SIGCONT &&
	       !sig_kernel_only(signal) && !sig_kernel_stop(signal);
}

static int register_process(struct ulmt_process *process,
			    const struct ulmt_registration *request)
{
	int error;

	if (request->version != ULMT_IOCTL_VERSION)
		return -EINVAL;
	if (request->pid != task_tgid_vnr(current))
		return -EPERM;
	if (!is_valid_period(request->period_us) ||
	    !is_valid_signal(request->signal))
		return -EINVAL;
	error = enter_registry(process);
	if (error)
		return error;
	process->signal = request->signal;
	process->period_us = request->period_us;
	process->worst_clock = ULMT_CLOCK_NONE;
	process->retired = (struct ulmt_counters){};
	return 0;
}

static int detach(struct ulmt_process *process, unsigned long tid)
{
	struct ulmt_thread *thread = xa_erase(&process->threads, tid);

	if (!thread)
		return -ESRCH;
	process->thread_count--;
	ulmt_thread_add_counters(thread, &process->retired);
	ulmt_thread_destroy(thread);
	return 0;
}

static void unregister_process(struct ulmt_process *process)
{
	struct ulmt_thread *thread;
	unsigned long tid;

	if (!process->signal)
		return;
	xa_for_each(&process->threads, tid, thread)
		detach(process, tid);
	mutex_lock(&registry_lock);
	list_del(&process->registry_entry);
	mutex_unlock(&registry_lock);
	process->signal = 0;
}

/* Modules are not told when a thread exits; its clock stops by itself. */
static void detach_gone_threads(struct ulmt_process *process)
{
	struct ulmt_thread *thread;
	unsigned long tid;

	xa_for_each(&process->threads, tid, thread)
		if (ulmt_thread_is_gone(thread))
			detach(process, tid);
}

static int attach(struct ulmt_process *process, unsigned long tid)
{
	struct ulmt_thread *thread;
	int error;

	detach_gone_threads(process);
	if (xa_load(&process->threads, tid))
		return -EBUSY;
	if (process->thread_count >= READ_ONCE(max_threads))
		return -ENOSPC;
	thread = ulmt_thread_create(process->signal, process->period_us);
	if (IS_ERR(thread))
		return PTR_ERR(thread);
	error = xa_insert(&process->threads, tid, thread, GFP_KERNEL_ACCOUNT);
	if (error) {
		ulmt_thread_destroy(thread);
		return error;
	}
	process->thread_count++;
	process->worst_clock = max(process->worst_clock, thread->clock.kind);
	return 0;
}

static int set_period(struct ulmt_process *process, unsigned long period_us)
{
	struct ulmt_thread *thread;
	unsigned long tid;

	if (!is_valid_period(period_us))
		return -EINVAL;
	process->period_us = period_us;
	xa_for_each(&process->threads, tid, thread)
		ulmt_thread_set_period(thread, period_us);
	return 0;
}

static void read_status(struct ulmt_process *process,
			struct ulmt_status *status)
{
	struct ulmt_thread *thread;
	unsigned long tid;

	*status = (struct ulmt_status){
		.clock = process->worst_clock,
		.period_us = process->period_us,
		.counters = process->retired,
	};
	xa_for_each(&process->threads, tid, thread) {
		ulmt_thread_add_counters(thread, &status->counters);
		if (ulmt_thread_is_gone(thread))
			continue;
		status->threads++;
		status->ticking += READ_ONCE(thread->clock.period_us) != 0;
	}
}

/* A request's argument, in kernel memory. */
union argument {
	unsigned long number;
	struct ulmt_registration registration;
	struct ulmt_alarm alarm;
	struct ulmt_ticks ticks;
	struct ulmt_status status;
};

static int change_process(struct ulmt_process *process, unsigned int request,
			  const union argument *argument)
{
	unsigned long number = argument->number;

	if (request == ULMT_IOC_REGISTER)
		return register_process(process, &argument->registration);
	if (!process->signal)
		return -ENOTCONN;

	switch (request) {
	case ULMT_IOC_UNREGISTER:
		if (number != task_tgid_vnr(current))
			return -EPERM;
		unregister_process(process);
		return 0;
	case ULMT_IOC_ATTACH:
		return number ? -EINVAL
			      : attach(process, task_pid_vnr(current));
	case ULMT_IOC_DETACH:
		return number ? -EINVAL
			      : detach(process, task_pid_vnr(current));
	default:
		return set_period(process, number);
	}
}

static struct ulmt_thread *find_thread(struct ulmt_process *process,
				       unsigned long tid)
{
	struct ulmt_thread *thread = xa_load(&process->threads, tid);

	return thread && !ulmt_thread_is_gone(thread) ? thread : NULL;
}

static int use_process(struct ulmt_process *process, unsigned int request,
		       union argument *argument)
{
	struct ulmt_thread *thread;

	if (!process->signal)
		return -ENOTCONN;

	switch (request) {
	case ULMT_IOC_KICK:
		thread = find_thread(process, argument->number);
		if (thread)
			ulmt_thread_kick(thread);
		break;
	case ULMT_IOC_ALARM:
		thread = find_thread(process, argument->alarm.tid);
		if (thread)
			ulmt_thread_set_alarm(thread, argument->alarm.delay_us);
		break;
	case ULMT_IOC_TICKS:
		if (argument->ticks.on > 1)
			return -EINVAL;
		thread = find_thread(process, argument->ticks.tid);
		if (thread)
			ulmt_thread_set_periodic(thread, argument->ticks.on);
		break;
	default:
		read_status(process, &argument->status);
		return 0;
	}
	return thread ? 0 : -ESRCH;
}

static const struct request {
	unsigned int code;
	bool changes_process;
} requests[] = {
	{ULMT_IOC_KICK, false},	     {ULMT_IOC_ALARM, false},
	{ULMT_IOC_TICKS, false},     {ULMT_IOC_STATUS, false},
	{ULMT_IOC_REGISTER, true},   {ULMT_IOC_UNREGISTER, true},
	{ULMT_IOC_ATTACH, true},     {ULMT_IOC_DETACH, true},
	{ULMT_IOC_SET_PERIOD, true},
};

static const struct request *find_request(unsigned int code)
{
	size_t i;

	if (_IOC_TYPE(code) != ULMT_IOC_TYPE)
		return ERR_PTR(-ENOTTY);
	for (i = 0; i < ARRAY_SIZE(requests); i++) {
		if (requests[i].code == code)
			return &requests[i];
		/* A known request with an argument of the wrong size. */
		if (_IOC_NR(requests[i].code) == _IOC_NR(code))
			return ERR_PTR(-EINVAL);
	}
	return ERR_PTR(-ENOTTY);
}

static int serve(struct ulmt_process *process, const struct request *request,
		 union argument *argument)
{
	int error;

	if (request->changes_process) {
		down_write(&process->lock);
		error = change_process(process, request->code, argument);
		up_write(&process->lock);
	} else {
		down_read(&process->lock);
		error = use_process(process, request->code, argument);
		up_read(&process->lock);
	}
	return error;
}

/* User memory is touched outside the locks: a fault can take any time. */
static long device_ioctl(struct file *file, unsigned int code,
			 unsigned long value)
{
	const struct request *request = find_request(code);
	struct ulmt_process *process = file->private_data;
	union argument argument = {.number = value};
	void __user *pointer = (void __user *)value;
	int error;

	if (IS_ERR(request))
		return PTR_ERR(request);
	if (process->group != task_tgid(current) ||
	    process->exec_id != current->self_exec_id)
		return -EPERM;
	if (_IOC_DIR(code) == _IOC_WRITE &&
	    copy_from_user(&argument, pointer,
			   min_t(size_t, _IOC_SIZE(code), sizeof(argument))))
		return -EFAULT;
	error = serve(process, request, &argument);
	if (!error && code == ULMT_IOC_STATUS &&
	    copy_to_user(pointer, &argument.status, sizeof(argument.status)))
		return -EFAULT;
	return error;
}

static int device_open(struct inode *inode, struct file *file)
{
	struct ulmt_process *process;

	process = kzalloc(sizeof(*process), GFP_KERNEL_ACCOUNT);
	if (!process)
		return -ENOMEM;
	process->group = get_pid(task_tgid(current));
	process->exec_id = current->self_exec_id;
	process->user = current_uid();
	init_rwsem(&process->lock);
	xa_init(&process->threads);
	file->private_data = process;
	return nonseekable_open(inode, file);
}

/* The owner's close or death ends it, even if a child keeps the file open. */
static int device_flush(struct file *file, fl_owner_t files)
{
	struct ulmt_process *process = file->private_data;

	if (process->group != task_tgid(current))
		return 0;
	down_write(&process->lock);
	unregister_process(process);
	up_write(&process->lock);
	return 0;
}

static int device_release(struct inode *inode, struct file *file)
{
	struct ulmt_process *process = file->private_data;

	unregister_process(process);
	xa_destroy(&process->threads);
	put_pid(process->group);
	kfree(process);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.flush = device_flush,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ulmt",
	.fops = &operations,
	.mode = 0660,
};

static int __init ulmt_init(void)
{
	return misc_register(&device);
}

static void __exit ulmt_exit(void)
{
	misc_deregister(&device);
	/* An interrupt handler may still be on its way out of our code. */
	synchronize_rcu();
}

module_init(ulmt_init);
module_exit(ulmt_exit);

MODULE_DESCRIPTION("Ticks and kicks that preempt libulmt's tasks");
MODULE_LICENSE("Dual MIT/GPL");
