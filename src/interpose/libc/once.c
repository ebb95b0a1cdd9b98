// A callback of pthread_once that waits in the runtime leaves its thread to others, and these may call pthread_once
// too.
#include "base/futex.h"
#include "interpose/libc/slices.h"
#include "sched/core/binding.h"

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
    struct slices slices = {.deadline = NEVER, .reason = BLOCKED_FOR_A_WHILE};
    while (load_relaxed(state) == running && next_slice(&slices))
        futex_wait(state, running, deadline_after(&slices.length));
}

// libc's frames keep interrupts out of the callback. But a guest would leave it on becoming bound, and its host could
// then wait for it unseen.
static void prepare_for_once(void *once)
{
    atomic_uint *state = once;
    if (likely(load_relaxed(state) & ONCE_IS_DONE))
        return;
    wait_while_running(state);
    prepare_to_lock();
}

// clang-format off
WRAP(int, pthread_once, (pthread_once_t *once, void (*callback)(void)), (once, callback),
     (prepare_for_once(once), REAL(pthread_once)(once, callback)))
// clang-format on

EXPORTED void call_once(once_flag *once, void (*callback)(void))
{
    if (IS_WATCHED())
        prepare_for_once(once);
    REAL(call_once)(once, callback);
}
