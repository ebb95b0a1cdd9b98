// The calls that take a descriptor away, perhaps from under a suspended task. Any thread may make them.
#include "interpose/libc/real.h"
#include "sched/blocking/descriptors.h"
#include "sched/task/taken.h"

#include <stdio.h>
#include <unistd.h>

WRAPPER int close(int file)
{
    descriptor_before_close(file);
    int result = REAL(close)(file);
    if (IS_WATCHED()) // with it go the locks on the file
        taken_remove((struct taken){(uintptr_t)file, 0, INT64_MAX});
    return result;
}

WRAPPER int dup2(int from, int to)
{
    descriptor_before_close(to);
    return REAL(dup2)(from, to);
}

WRAPPER int dup3(int from, int to, int flags)
{
    descriptor_before_close(to);
    return REAL(dup3)(from, to, flags);
}

WRAPPER int fclose(FILE *stream)
{
    if (descriptors_were_used()) {
        int errno_before = libc_errno(); // a stream in memory has no descriptor
        descriptor_before_close(fileno(stream));
        libc_fail(errno_before);
    }
    return REAL(fclose)(stream);
}
