// The calls that take a descriptor away, perhaps from under a suspended task. Any thread may make them.
#include "interpose/libc/real.h"
#include "sched/blocking/descriptors.h"
#include "sched/task/taken.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

// glibc has these from 2.34 on.
int close_range(unsigned first, unsigned last, int flags);
void closefrom(int first);

static void before_close(int file)
{
    descriptors_before_close((unsigned)file, (unsigned)file);
}

static void before_closing_stream(FILE *stream)
{
    if (!descriptors_were_used())
        return;
    int errno_before = libc_errno(); // a stream in memory has no descriptor
    before_close(fileno_unlocked(stream));
    libc_fail(errno_before);
}

WRAPPER int close(int file)
{
    before_close(file);
    int result = REAL(close)(file);
    if (IS_WATCHED()) // with it go the locks on the file
        taken_remove((struct taken){(uintptr_t)file, 0, INT64_MAX});
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define CLOSING(type, name, parameters, arguments, before)                                                             \
    WRAPPER type name parameters                                                                                       \
    {                                                                                                                  \
        before;                                                                                                        \
        return REAL(name) arguments;                                                                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
CLOSING(int, dup2, (int from, int to), (from, to), before_close(to))
CLOSING(int, dup3, (int from, int to, int flags), (from, to, flags), before_close(to))
CLOSING(int, close_range, (unsigned first, unsigned last, int flags), (first, last, flags),
        flags ? (void)0 : descriptors_before_close(first, last))
CLOSING(void, closefrom, (int first), (first), descriptors_before_close(first < 0 ? 0 : first, UINT_MAX))
CLOSING(int, fclose, (FILE *stream), (stream), before_closing_stream(stream))
CLOSING(int, pclose, (FILE *stream), (stream), before_closing_stream(stream))
CLOSING(FILE *, freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream),
        before_closing_stream(stream))
CLOSING(FILE *, freopen64, (const char *path, const char *mode, FILE *stream), (path, mode, stream),
        before_closing_stream(stream))
// clang-format on
