// The guard of a C++ static local variable is a lock, held while the variable is constructed.
#include "base/fork_gate.h"
#include "base/futex.h"
#include "interpose/libc/locks.h"
#include "interpose/libc/real.h"
#include "preempt/dynamic.h"

#include <limits.h>

// libstdc++'s values. Only the first is in the ABI.
enum { GUARD_DONE = 1, GUARD_BUSY = 1 << 8 };

enum guard_call { GUARD_ACQUIRE, GUARD_RELEASE, GUARD_ABORT, GUARD_CALLS };

// Null ones mean that a program with a static C++ runtime was linked to us first, or that nothing was looked for yet.
static _Atomic(void *) runtime_functions[GUARD_CALLS];

static int search_while_listed(struct dl_phdr_info *info, size_t size, void *search)
{
    (void)info, (void)size;
    void *(*find)(const char *) = (void *(*)(const char *))search;
    runtime_functions[GUARD_ACQUIRE] = find("__cxa_guard_acquire");
    runtime_functions[GUARD_RELEASE] = find("__cxa_guard_release");
    runtime_functions[GUARD_ABORT] = find("__cxa_guard_abort");
    return 1;
}

// The C++ runtime may have come with a plugin, beyond the objects that stay, so the search needs the loader's list.
static void *runtime_function(enum guard_call call)
{
    if (!runtime_functions[call])
        fork_gate_visit_objects(search_while_listed, (void *)dynamic_next_function);
    return runtime_functions[call];
}

// The first guard may come in the child of a fork, where the list's lock can be held for good. Every process
// comes here, so it reads nothing that the kernel or a sandbox has mapped.
__attribute__((constructor)) static void find_runtime_early(void)
{
    dl_iterate_phdr(search_while_listed, (void *)dynamic_later_function);
}

void libc_guards_after_dlclose(void)
{
    if (runtime_functions[GUARD_ACQUIRE])
        fork_gate_visit_objects(search_while_listed, (void *)dynamic_next_function);
}

static int acquire_without_runtime(atomic_uint *guard)
{
    for (unsigned state = 0; !atomic_compare_exchange_strong(guard, &state, GUARD_BUSY); state = 0) {
        if (state & GUARD_DONE)
            return 0;
        futex_wait(guard, state, NEVER);
    }
    return 1;
}

static void end_guard(atomic_uint *guard, enum guard_call call, unsigned state, bool is_watched)
{
    void (*real)(atomic_uint *) = runtime_function(call);
    if (real) {
        real(guard);
    } else {
        *guard = state;
        futex_wake(guard, INT_MAX);
    }
    if (is_watched)
        preempt_release(HOLD_LOCK);
}

WRAPPER int __cxa_guard_acquire(atomic_uint *guard)
{
    if (*guard & GUARD_DONE)
        return 0;
    bool is_watched = IS_WATCHED();
    if (is_watched)
        lock_prepare_as(TOUCH_ONCE, CALLER);
    int (*real)(atomic_uint *) = runtime_function(GUARD_ACQUIRE);
    int must_construct = real ? real(guard) : acquire_without_runtime(guard);
    if (is_watched && must_construct)
        preempt_hold(HOLD_LOCK);
    if (is_watched)
        claim_release_running();
    return must_construct;
}

WRAPPER void __cxa_guard_release(atomic_uint *guard)
{
    end_guard(guard, GUARD_RELEASE, GUARD_DONE, IS_WATCHED());
}

WRAPPER void __cxa_guard_abort(atomic_uint *guard)
{
    end_guard(guard, GUARD_ABORT, 0, IS_WATCHED());
}
