#include "base/fork_gate.h"

#include "base/system.h"

#include <pthread.h>

// The threads inside and the threads that fork share a word, so each sees the other or is seen.
enum { INSIDE = 1, FORKING = 1 << 20 };

static OWN_CACHE_LINE atomic_uint gate;
static atomic_bool is_registered;

static void before_fork(void)
{
    atomic_fetch_add(&gate, FORKING);
    while (atomic_load(&gate) % FORKING)
        system_call(SYS_sched_yield, 0, 0, 0, 0);
}

static void in_parent(void)
{
    atomic_fetch_sub(&gate, FORKING);
}

static void in_child(void)
{
    atomic_store(&gate, 0);
}

bool fork_gate_enter(void)
{
    if (unlikely(!load_relaxed(&is_registered)) && !atomic_exchange(&is_registered, true))
        pthread_atfork(before_fork, in_parent, in_child);
    unsigned seen = load_relaxed(&gate);
    while (seen < FORKING) {
        if (atomic_compare_exchange_weak(&gate, &seen, seen + INSIDE))
            return true;
    }
    return false;
}

void fork_gate_leave(void)
{
    atomic_fetch_sub(&gate, INSIDE);
}
