#include "preempt/return_hook.h"

#include "base/thread_local.h"

enum { MOST_PROBES = 32 };

__attribute__((used)) _Atomic uintptr_t return_hook_originals[RETURN_HOOK_COUNT];
THREAD_LOCAL const siginfo_t *return_hook_signal;

static uintptr_t stub_for(uintptr_t original)
{
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        size_t index = (original + probe) % RETURN_HOOK_COUNT;
        uintptr_t owner = 0;
        if (atomic_compare_exchange_strong(&return_hook_originals[index], &owner, original) || owner == original)
            return (uintptr_t)return_hook_stubs + index * RETURN_HOOK_SIZE + 1; // past the nop
    }
    return 0;
}

bool return_hook_place(uintptr_t *slot, const siginfo_t *signal)
{
    if (!return_hook_holds(*slot)) {
        uintptr_t stub = stub_for(*slot);
        if (!stub)
            return false;
        *slot = stub;
    }
    THREAD_LOCAL_WRITE(return_hook_signal, signal);
    return true;
}

void return_hook_cancel(void)
{
    THREAD_LOCAL_WRITE(return_hook_signal, NULL);
}
