// Takes a refused interrupt when the library that was in the way returns to the program.
//
// The handler replaces the return address by that of a stub. The stub goes on to the original, and on its way sends
// the thread the signal again, so that the kernel saves whatever registers hold the result.
//
// Each call site has a stub of its own, for good. So a hook has no state and is never removed: longjmp may abandon
// it, setjmp may copy it, and its context may move to another thread. The stubs have unwind information, so exceptions,
// backtrace and debuggers pass through them. libunwind does not; see safe_point_way_out.
#pragma once

#include "base/compiler.h"

#include <signal.h>

enum { RETURN_HOOK_COUNT = 1024, RETURN_HOOK_SIZE = 16 }; // as in ctx/return_hook.S

extern HIDDEN const char return_hook_stubs[];
// Where the stub's signal finds the thread.
extern HIDDEN const char return_hook_signalled[];
extern HIDDEN _Atomic uintptr_t return_hook_originals[RETURN_HOOK_COUNT];

// Hooks the return address in `slot`. The next stub that this thread passes sends it `signal`. False if none is free.
bool return_hook_place(uintptr_t *slot, const siginfo_t *signal);
// Stubs send this thread nothing until the next hook is placed.
void return_hook_cancel(void);

static inline bool return_hook_holds(uintptr_t address)
{
    return address - (uintptr_t)return_hook_stubs < (uintptr_t)RETURN_HOOK_COUNT * RETURN_HOOK_SIZE;
}

// The return address that this one stands for; itself if it is no hook.
static inline uintptr_t return_hook_original(uintptr_t address)
{
    if (likely(!return_hook_holds(address)))
        return address;
    return load_relaxed(&return_hook_originals[(address - (uintptr_t)return_hook_stubs) / RETURN_HOOK_SIZE]);
}
