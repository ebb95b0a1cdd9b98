#include "ctx/escape.h"

#include <unwind.h>

HIDDEN _Noreturn void escape_resume(void *stack_pointer);

// Present under AddressSanitizer, which must forget the discarded frames.
EXPORTED void __asan_handle_no_return(void) __attribute__((weak));

static _Atomic(void (*)(void)) exception_watcher;

void escape_jump(const struct escape *escape)
{
    if (__asan_handle_no_return)
        __asan_handle_no_return();
    escape_resume(escape->stack_pointer);
}

void escape_watch_exceptions(void (*on_exception)(void))
{
    store_release(&exception_watcher, on_exception);
}

// The personality routine of escape_call. A cleanup attribute would do the same, but would link the unwinder.
__attribute__((used)) HIDDEN _Unwind_Reason_Code escape_personality(int version, _Unwind_Action actions)
{
    (void)version;
    void (*watcher)(void) = load_acquire(&exception_watcher);
    if (watcher && (actions & _UA_CLEANUP_PHASE))
        watcher();
    return _URC_CONTINUE_UNWIND;
}
