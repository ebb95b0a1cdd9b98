// A callback of pthread_once that waits in the runtime leaves its thread to others, and these may call pthread_once
// too.
#include "base/futex.h"
#include "interpose/libc/locks.h"
#include "interpose/libc/slices.h"
#include "sched/core/claim.h"

#include <pthread.h>
#include <threads.h>

enum { ONCE_IS_RUNNING = 1, ONCE_IS_DONE = 2 }; // glibc's flags

static _Thread_local pthread_once_t probe, probe_while_running;

static void read_probe(void)
{
    probe_while_running = probe;
}

// It includes a count of forks: a callback that the parent process was running is started again, not waited for.
static unsigned state_while_running(void)
{
    probe = PTHREAD_ONCE_INIT;
    REAL(pthread_once)(&probe, read_probe);
    return (unsigned)probe_while_running;
}

static void wait_while_running(atomic_uint *state)
{
    if (!(load_relaxed(state) & ONCE_IS_RUNNING) || !blocking_would_strand())
        return;
    unsigned running = state_while_running();
    struct slices slices = {.deadline = NEVER};
    while (load_relaxed(state) == running && next_slice(&slices))
        futex_wait(state, running, deadline_after(&slices.length));
}

// While its callback runs it is a lock. libc's frames keep interrupts out, so it needs a hold only to keep its claim.
// If the callback throws, that lasts to the task's end. In glibc C11's flag is POSIX's.
static int run_once(void *once, void (*callback)(void), const void *caller)
{
    if (likely(load_acquire((atomic_uint *)once) & ONCE_IS_DONE))
        return 0;
    wait_while_running(once);
    lock_prepare(caller);
    const struct member *member = this_member();
    bool has_claim =
        member && load_relaxed(&member->principal->aside.user) == member->context && !member->context->bound_tasks;
    if (has_claim)
        preempt_hold(HOLD_LOCK);
    int result = REAL(pthread_once)(once, callback);
    if (has_claim)
        preempt_release(HOLD_LOCK);
    lock_settle();
    return result;
}

// clang-format off
WRAP(int, pthread_once, (pthread_once_t *once, void (*callback)(void)), (once, callback),
     run_once(once, callback, CALLER))
// clang-format on

WRAPPER void call_once(once_flag *once, void (*callback)(void))
{
    if (IS_WATCHED())
        run_once(once, callback, CALLER);
    else
        REAL(call_once)(once, callback);
}
