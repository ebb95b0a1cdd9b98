// System calls that bypass libc: they leave errno alone, never enter our own wrappers, and are safe in a handler.
#pragma once

#include <sys/syscall.h>

// Returns the result, or minus the error number.
static inline long system_call6(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline long system_call(long number, long a, long b, long c, long d)
{
    return system_call6(number, a, b, c, d, 0, 0);
}
