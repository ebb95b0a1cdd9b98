#include "base/fork_gate.h"

#include "base/system.h"
#include "base/timing.h"

#include <pthread.h>

// Three counts of threads share a word, so each side sees the other or is seen. A thread that is FORKING has seen
// nobody INSIDE; one that is only CLOSING keeps out those who could otherwise make it wait for ever.
//
// The child of a fork starts a new GENERATION, without counts. A share of an older one is not given back: a thread can
// have one if a signal handler has forked on it, or if a fork handler has started it.
#define INSIDE UINT64_C(1)
#define CLOSING (UINT64_C(1) << 20)
#define FORKING (UINT64_C(1) << 36)
#define GENERATION (UINT64_C(1) << 52)

enum { MOST_NAPS = 8000 }; // a count, since time also passes while the other side has no processor

static OWN_CACHE_LINE _Atomic uint64_t gate;
static atomic_bool is_registered;
// A signal handler may fork at any point, so the depth is above zero for as long as the thread has a share.
static _Thread_local volatile unsigned depth;
static _Thread_local uint64_t own_generation;

static void nap(void)
{
    struct timespec length = clock_timespec(FORK_GATE_NAP);
    system_call(SYS_nanosleep, (long)&length, 0, 0, 0);
}

static uint64_t take_share(uint64_t share)
{
    uint64_t seen = atomic_fetch_add(&gate, share);
    own_generation = seen / GENERATION;
    return seen % GENERATION;
}

static void leave(uint64_t share)
{
    uint64_t seen = load_relaxed(&gate);
    while (depth == 1 && seen / GENERATION == own_generation)
        if (atomic_compare_exchange_weak(&gate, &seen, seen - share))
            break;
    depth--;
}

void fork_gate_close(void)
{
    if (depth++)
        return;
    take_share(CLOSING);
    for (unsigned naps = 0; naps < MOST_NAPS; naps++) {
        uint64_t seen = atomic_load(&gate);
        if (seen / GENERATION != own_generation ||
            (seen % CLOSING == 0 && atomic_compare_exchange_strong(&gate, &seen, seen + FORKING)))
            return;
        nap();
    }
    atomic_fetch_add(&gate, FORKING);
}

void fork_gate_open_in_parent(void)
{
    leave(CLOSING + FORKING);
}

void fork_gate_open_in_child(void)
{
    atomic_store(&gate, (atomic_load(&gate) / GENERATION + 1) * GENERATION);
    depth--;
}

void fork_gate_watch_forks(void)
{
    if (unlikely(!load_relaxed(&is_registered)) && !atomic_exchange(&is_registered, true))
        pthread_atfork(fork_gate_close, fork_gate_open_in_parent, fork_gate_open_in_child);
}

bool fork_gate_enter(void)
{
    if (!depth && load_relaxed(&gate) % GENERATION >= CLOSING)
        return false;
    if (!depth++ && take_share(INSIDE) >= CLOSING) {
        leave(INSIDE);
        return false;
    }
    fork_gate_watch_forks();
    return true;
}

void fork_gate_wait_and_enter(void)
{
    if (depth++)
        return;
    take_share(INSIDE);
    for (unsigned naps = 0; naps < MOST_NAPS && atomic_load(&gate) % GENERATION >= FORKING; naps++)
        nap();
}

void fork_gate_leave(void)
{
    leave(INSIDE);
}

void fork_gate_visit_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    fork_gate_wait_and_enter();
    dl_iterate_phdr(visit, argument);
    fork_gate_leave();
}
