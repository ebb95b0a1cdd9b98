#include "base/fork_gate.h"

#include "base/clock.h"
#include "base/system.h"

#include <pthread.h>

// Three counts of threads share a word, so each side sees the other or is seen. A thread that is FORKING has seen
// nobody INSIDE; one that is only CLOSING keeps out those who could otherwise make it wait for ever.
#define INSIDE UINT64_C(1)
#define CLOSING (UINT64_C(1) << 24)
#define FORKING (UINT64_C(1) << 44)

#define NAP (200 * MICROSECOND)
enum { MOST_NAPS = 8000 }; // a count, since time also passes while the other side has no processor

static OWN_CACHE_LINE _Atomic uint64_t gate;
static atomic_bool is_registered;
static _Thread_local unsigned depth;

static void nap(void)
{
    struct timespec length = clock_timespec(NAP);
    system_call(SYS_nanosleep, (long)&length, 0, 0, 0);
}

void fork_gate_close(void)
{
    if (depth++)
        return;
    atomic_fetch_add(&gate, CLOSING);
    for (unsigned naps = 0; naps < MOST_NAPS; naps++) {
        uint64_t seen = atomic_load(&gate);
        if (seen % CLOSING == 0 && atomic_compare_exchange_strong(&gate, &seen, seen + FORKING))
            return;
        nap();
    }
    atomic_fetch_add(&gate, FORKING);
}

void fork_gate_open_in_parent(void)
{
    if (!--depth)
        atomic_fetch_sub(&gate, CLOSING + FORKING);
}

void fork_gate_open_in_child(void)
{
    if (!--depth)
        atomic_store(&gate, 0);
}

// For the forks that do not pass through our wrapper, such as forkpty's.
static void register_handlers(void)
{
    if (unlikely(!load_relaxed(&is_registered)) && !atomic_exchange(&is_registered, true))
        pthread_atfork(fork_gate_close, fork_gate_open_in_parent, fork_gate_open_in_child);
}

bool fork_gate_enter(void)
{
    uint64_t seen = load_relaxed(&gate);
    while (!depth) {
        if (seen >= CLOSING)
            return false;
        if (atomic_compare_exchange_weak(&gate, &seen, seen + INSIDE))
            break;
    }
    depth++;
    register_handlers();
    return true;
}

void fork_gate_wait_and_enter(void)
{
    if (depth++)
        return;
    atomic_fetch_add(&gate, INSIDE);
    for (unsigned naps = 0; naps < MOST_NAPS && atomic_load(&gate) >= FORKING; naps++)
        nap();
}

void fork_gate_leave(void)
{
    if (!--depth)
        atomic_fetch_sub(&gate, INSIDE);
}
