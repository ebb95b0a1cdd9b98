#include "interpose/libc/real.h"

#include "base/message.h"
#include "preempt/dynamic.h"

#include <errno.h>

void *libc_find(_Atomic(void *) *slot, const char *name)
{
    void *function = dynamic_next_function(name);
    if (!function)
        fatal("the program calls %s, which this C library lacks", name);
    store_relaxed(slot, function);
    return function;
}

NEVER_INLINE static int *errno_address(void)
{
    __asm__ volatile(""); // or the compiler finds that the answer never changes
    return REAL(__errno_location)();
}

int libc_errno(void)
{
    return *errno_address();
}

int libc_fail(int error)
{
    *errno_address() = error;
    return -1;
}
