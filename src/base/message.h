// Lines for the user, on standard error. The error policy: assert the impossible, end the program on the fatal,
// warn on the survivable, return codes from the API.
#pragma once

#include "base/compiler.h"

// Writes "libulmt: ..." as one line, with control characters replaced. Allocates nothing and keeps errno.
void say(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));
_Noreturn void fatal(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

#define SAY_ONCE(...)                                                                                                  \
    do {                                                                                                               \
        static atomic_bool said;                                                                                       \
        if (!load_relaxed(&said) && !atomic_exchange(&said, true))                                                     \
            say(__VA_ARGS__);                                                                                          \
    } while (0)

#define ASSERT(condition)                                                                                              \
    (likely(condition) ? (void)0 : fatal("internal error at %s:%d: %s", __FILE_NAME__, __LINE__, #condition))

#ifndef __FILE_NAME__
#define __FILE_NAME__ __FILE__
#endif
