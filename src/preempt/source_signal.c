// The source that needs nothing: a thread-directed signal, which Linux delivers by inter-processor interrupt, and a
// POSIX timer for each thread.
#include "preempt/source_signal.h"

#include "base/clock.h"
#include "base/options.h"
#include "base/system.h"
#include "preempt/source.h"

static char marks[SIGNAL_HEARTBEAT + 1]; // only their addresses matter
static siginfo_t kick_signal;

enum signal_purpose signal_purpose_of(const siginfo_t *info)
{
    uintptr_t purpose = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)marks;
    bool has_value = info->si_code == SI_QUEUE || info->si_code == SI_TIMER;
    return has_value && purpose < sizeof marks ? (enum signal_purpose)purpose : SIGNAL_FOREIGN;
}

const siginfo_t *signal_for_kicks(void)
{
    return &kick_signal;
}

int signal_timer_create(clockid_t clock, pid_t thread, enum signal_purpose purpose)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = options.signal};
    event.sigev_value.sival_ptr = &marks[purpose];
    event._sigev_un._tid = thread;
    int timer = 0;
    long result = system_call(SYS_timer_create, clock, (long)&event, (long)&timer, 0);
    return result < 0 ? (int)result : timer;
}

void signal_timer_set(int timer, uint64_t delay, uint64_t period)
{
    struct itimerspec setting = {.it_value = clock_timespec(delay), .it_interval = clock_timespec(period)};
    if (timer >= 0)
        system_call(SYS_timer_settime, timer, 0, (long)&setting, 0);
}

void signal_timer_delete(int timer)
{
    if (timer >= 0)
        system_call(SYS_timer_delete, timer, 0, 0, 0);
}

static const char *signal_open(void)
{
    kick_signal.si_signo = options.signal;
    kick_signal.si_code = SI_QUEUE;
    kick_signal.si_pid = (pid_t)system_call(SYS_getpid, 0, 0, 0, 0);
    kick_signal.si_value.sival_ptr = &marks[SIGNAL_KICK];
    return NULL;
}

static const char *signal_name(void)
{
    return options.preempt == PREEMPT_TIMER || options.preempt == PREEMPT_IBS ? "timer" : "signal";
}

static int signal_attach(struct source_thread *thread)
{
    thread->timer = signal_timer_create(CLOCK_MONOTONIC, thread->id, SIGNAL_KICK);
    return thread->timer < 0 ? -thread->timer : 0;
}

static void signal_detach(struct source_thread *thread)
{
    signal_timer_delete(thread->timer);
}

static void signal_set_alarm(struct source_thread *thread, uint64_t delay)
{
    signal_timer_set(thread->timer, delay, 0);
}

static void signal_set_ticks(struct source_thread *thread, bool on)
{
    uint64_t period = on ? (uint64_t)options.tick_us * MICROSECOND : 0;
    signal_timer_set(thread->timer, period, period);
}

static void signal_kick(const struct source_thread *thread)
{
    system_call(SYS_rt_tgsigqueueinfo, kick_signal.si_pid, thread->id, options.signal, (long)&kick_signal);
}

const struct source signal_source = {
    .open = signal_open,
    .name = signal_name,
    .signal_code = SI_QUEUE,
    .disturbs_system_calls = true,
    .attach = signal_attach,
    .detach = signal_detach,
    .set_alarm = signal_set_alarm,
    .set_ticks = signal_set_ticks,
    .kick = signal_kick,
};
