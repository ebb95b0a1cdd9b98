#include "preempt/sources.h"

#include "base/message.h"
#include "preempt/alarm.h"
#include "preempt/signals.h"

#include <string.h>

static const struct source *chosen;
static atomic_int module_error, timer_error; // the latest, for a line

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

void sources_lack_timer(struct target *self, int error)
{
    self->is_ticking = false;
    self->lacks_timer = true;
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
    } else {
        module_error = error;
        source = &signal_source;
    }
    self->source = source;
}

bool sources_may_have_sent(const struct target *self, const siginfo_t *info)
{
    if (info->si_code == module_source.signal_code)
        return true;
    // At the limit on queued signals the kernel drops a signal's mark.
    return self && info->si_code == SI_USER && info->si_pid == 0 &&
           (load_relaxed(&self->expects_signal) || !signals_program_handles(options.signal));
}

void sources_mend(bool (*start_keeper)(void))
{
    if (unlikely(load_relaxed(&module_error)))
        SAY_ONCE("the kernel module refuses a thread (%s), which uses signals instead", strerror(module_error));
    if (unlikely(load_relaxed(&timer_error)) && start_keeper())
        SAY_ONCE("cannot create a timer (%s; see ulimit -i): a thread stands in", strerror(timer_error));
}

void sources_after_fork(void)
{
    timer_error = 0;
}
