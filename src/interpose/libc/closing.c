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

// A stream in memory has none.
static unsigned number_of(FILE *stream)
{
    int errno_before = libc_errno(), file = fileno_unlocked(stream);
    libc_fail(errno_before);
    return (unsigned)file;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
#define CLOSING_RANGE(first, last, call)                                                                               \
    __extension__({                                                                                                    \
        descriptors_before_close(first, last);                                                                         \
        __typeof__(call) result_ = (call);                                                                             \
        descriptors_after_close(first, last);                                                                          \
        result_;                                                                                                       \
    })
#define CLOSING(type, name, parameters, arguments, which)                                                              \
    WRAPPER type name parameters                                                                                       \
    {                                                                                                                  \
        unsigned number = (which);                                                                                     \
        return CLOSING_RANGE(number, number, REAL(name) arguments);                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

WRAPPER int close(int file)
{
    int result = CLOSING_RANGE(file, file, REAL(close)(file));
    if (IS_WATCHED()) // with it go the locks on the file
        taken_remove((struct taken){(uintptr_t)file, 0, INT64_MAX});
    return result;
}

// With a flag it closes nothing that other threads have.
WRAPPER int close_range(unsigned first, unsigned last, int flags)
{
    return flags ? REAL(close_range)(first, last, flags)
                 : CLOSING_RANGE(first, last, REAL(close_range)(first, last, 0));
}

WRAPPER void closefrom(int first)
{
    (void)CLOSING_RANGE(first < 0 ? 0 : first, UINT_MAX, (REAL(closefrom)(first), 0));
}

// clang-format off
CLOSING(int, dup2, (int from, int to), (from, to), to)
CLOSING(int, dup3, (int from, int to, int flags), (from, to, flags), to)
CLOSING(int, fclose, (FILE *stream), (stream), number_of(stream))
CLOSING(int, pclose, (FILE *stream), (stream), number_of(stream))
CLOSING(FILE *, freopen, (const char *path, const char *mode, FILE *stream), (path, mode, stream), number_of(stream))
CLOSING(FILE *, freopen64, (const char *path, const char *mode, FILE *stream), (path, mode, stream), number_of(stream))
// clang-format on
