// The guard of a C++ static local variable is a lock, held while the variable is constructed.
#include "base/futex.h"
#include "interpose/libc_real.h"
#include "preempt/dynamic.h"
#include "sched/binding.h"

#include <limits.h>

// libstdc++'s values. Only the first is in the ABI.
enum { GUARD_DONE = 1, GUARD_BUSY = 1 << 8 };

struct search {
    const char *name;
    void *function;
};

static int search_while_listed(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size;
    struct search *search = data;
    search->function = dynamic_next_function(search->name);
    return 1;
}

// The C++ runtime may come and go with a plugin, and a guard is taken once, so the answer is not kept. It is null if a
// program with a static runtime was linked to us first.
static void *runtime_function(const char *name)
{
    struct search search = {name, NULL};
    dl_iterate_phdr(search_while_listed, &search);
    return search.function;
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

static void end_guard(atomic_uint *guard, const char *name, unsigned state, bool is_watched)
{
    void (*real)(atomic_uint *) = runtime_function(name);
    if (real) {
        real(guard);
    } else {
        *guard = state;
        futex_wake(guard, INT_MAX);
    }
    if (is_watched)
        preempt_release(HOLD_LOCK);
}

EXPORTED int __cxa_guard_acquire(atomic_uint *guard)
{
    if (*guard & GUARD_DONE)
        return 0;
    bool is_watched = IS_WATCHED();
    if (is_watched)
        prepare_to_lock();
    int (*real)(atomic_uint *) = runtime_function("__cxa_guard_acquire");
    int must_construct = real ? real(guard) : acquire_without_runtime(guard);
    if (is_watched && must_construct)
        preempt_hold(HOLD_LOCK);
    return must_construct;
}

EXPORTED void __cxa_guard_release(atomic_uint *guard)
{
    end_guard(guard, "__cxa_guard_release", GUARD_DONE, IS_WATCHED());
}

EXPORTED void __cxa_guard_abort(atomic_uint *guard)
{
    end_guard(guard, "__cxa_guard_abort", 0, IS_WATCHED());
}
