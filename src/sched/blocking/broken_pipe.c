#include "sched/blocking/broken_pipe.h"

#include "base/system.h"
#include "preempt/signals.h"

uint64_t broken_pipe_hold(void)
{
    return signals_change_mask(SIG_BLOCK, signal_bit(SIGPIPE));
}

void broken_pipe_collect(uint64_t mask, struct context *context)
{
    uint64_t wanted = signal_bit(SIGPIPE);
    if (system_call(SYS_rt_sigtimedwait, (long)&wanted, 0, (long)&(struct timespec){0}, sizeof wanted) == SIGPIPE)
        context->is_owed_sigpipe = true;
    signals_change_mask(SIG_SETMASK, mask);
}

void broken_pipe_deliver(void)
{
    struct context *context = this_member()->context;
    if (likely(!context->is_owed_sigpipe))
        return;
    context->is_owed_sigpipe = false;
    system_call(SYS_tkill, system_call(SYS_gettid, 0, 0, 0, 0), SIGPIPE, 0, 0);
}
