#include "preempt/sources.h"

#include "base/futex.h"
#include "base/message.h"
#include "preempt/signals.h"

#include <string.h>

static const struct source *chosen;
static atomic_int module_error, timer_error; // the latest, for a line
static atomic_bool has_stand_in;

void sources_open(void)
{
    signal_source.open();
    chosen = &signal_source;
    if (options.preempt != PREEMPT_SIGNAL && options.preempt != PREEMPT_TIMER) {
        const char *failure = module_source.open();
        if (!failure)
            chosen = &module_source;
        else if (options.preempt != PREEMPT_AUTO)
            SAY_ONCE("ULMT_PREEMPT=%s: %s; using %s", sources_tick() ? "ibs" : "kmod", failure, chosen->name());
    }
    trace_set_source(chosen->name());
}

const char *sources_name(void)
{
    return chosen->name();
}

void sources_lack_timers(struct target *self, int error)
{
    self->is_ticking = false;
    self->lacks_timers = true;
    timer_error = error;
}

void sources_join(struct target *self)
{
    if (likely(load_relaxed(&self->source)))
        return;
    const struct source *source = chosen;
    int error = source->attach(&self->thread);
    if (!error) {
        trace_set_source(source->name());
    } else if (source != &signal_source) {
        module_error = error;
        source = &signal_source;
        error = source->attach(&self->thread);
    }
    if (error)
        sources_lack_timers(self, error);
    self->source = source;
}

bool sources_may_have_sent(const struct target *self, const siginfo_t *info)
{
    if (info->si_code == module_source.signal_code)
        return true;
    // At the limit on queued signals, which also denies timers, the kernel drops a signal's mark.
    return self && info->si_code == SI_USER && info->si_pid == 0 && (self->lacks_timers || !self->source);
}

static _Noreturn void *stand_in_for_timers(void *unused)
{
    (void)unused;
    atomic_uint never_set = 0;
    for (uint64_t round = 0;; round++) {
        futex_wait(&never_set, 0, clock_now() + MILLISECOND);
        bool is_heartbeat = round % (HEARTBEAT_PERIOD / MILLISECOND) == 0;
        for (struct target *target = first_target(); target; target = target->next) {
            if (target->lacks_timers && is_heartbeat && target->has_heartbeat)
                preempt_request(target);
            else if (target->lacks_timers && target->timer_due <= clock_now())
                target_kick(target);
        }
    }
}

COLD static void start_stand_in(void)
{
    pthread_t thread;
    uint64_t mask = signals_change_mask(SIG_BLOCK, UINT64_MAX); // it must take none of the program's
    int error = pthread_create(&thread, NULL, stand_in_for_timers, NULL);
    signals_change_mask(SIG_SETMASK, mask);
    if (!error)
        pthread_detach(thread);
    say("cannot create a timer (%s; see ulimit -i): %s", strerror(timer_error),
        error ? "a preempted task may wait for ever; set ULMT_PREEMPT=off" : "a thread stands in, with 1 ms precision");
}

void sources_mend(void)
{
    if (unlikely(load_relaxed(&module_error)))
        SAY_ONCE("the kernel module refuses a thread (%s), which uses signals instead", strerror(module_error));
    if (unlikely(load_relaxed(&timer_error)) && !atomic_exchange(&has_stand_in, true))
        start_stand_in();
}

void sources_after_fork(void)
{
    timer_error = 0;
    has_stand_in = false;
}
