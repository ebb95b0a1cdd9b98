// File locks. sched/task/taken.h has what it means to have taken one.
#include "interpose/libc/locks.h"
#include "sched/task/taken.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <unistd.h>

// Where a range does not count from the start of the file, any unlock is taken to cover it.
static struct taken range_of(int file, const struct flock *range)
{
    struct taken whole = {(uintptr_t)file, 0, INT64_MAX};
    if (!range || range->l_whence != SEEK_SET || range->l_len < 0 || range->l_start < 0)
        return whole;
    return (struct taken){whole.name, range->l_start, range->l_len ? range->l_start + range->l_len : whole.end};
}

static int note(int result, bool takes, int file, const struct flock *range)
{
    if (result == 0)
        (takes ? taken_add : taken_remove)(range_of(file, range));
    claim_release_running();
    return result;
}

static int lock_whole_file(int file, int operation, const void *caller)
{
    bool takes = !(operation & LOCK_UN), waits = operation == LOCK_SH || operation == LOCK_EX;
    if (takes)
        lock_prepare(caller);
    return note(waits ? QUIETLY(REAL(flock)(file, operation)) : REAL(flock)(file, operation), takes, file, NULL);
}

static int lock_range(__typeof__(fcntl) *real, int file, int command, struct flock *range, const void *caller)
{
    bool takes = range && range->l_type != F_UNLCK;
    if (takes)
        lock_prepare(caller);
    bool waits = command == F_SETLKW || command == F_OFD_SETLKW;
    return note(waits ? QUIETLY(real(file, command, range)) : real(file, command, range), takes, file, range);
}

static int lock_from_here(__typeof__(lockf) *real, int file, int command, off_t size, const void *caller)
{
    if (command == F_TEST)
        return real(file, command, size);
    if (command != F_ULOCK)
        lock_prepare(caller);
    int result = command == F_LOCK ? QUIETLY(real(file, command, size)) : real(file, command, size);
    return note(result, command != F_ULOCK, file, NULL);
}

static bool changes_lock(int command)
{
    return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW;
}

// As in libc, the argument is read as a pointer, whether the command takes one, an int or none.
#define WRAP_CONTROL(name)                                                                                             \
    WRAPPER int name(int file, int command, ...)                                                                       \
    {                                                                                                                  \
        va_list list;                                                                                                  \
        va_start(list, command);                                                                                       \
        void *argument = va_arg(list, void *);                                                                         \
        va_end(list);                                                                                                  \
        if (changes_lock(command) && IS_WATCHED())                                                                     \
            return lock_range(REAL(name), file, command, argument, CALLER);                                            \
        return REAL(name)(file, command, argument);                                                                    \
    }

// clang-format off
WRAP_CONTROL(fcntl)
WRAP_CONTROL(fcntl64)
WRAP(int, flock, (int file, int operation), (file, operation), lock_whole_file(file, operation, CALLER))
WRAP(int, lockf, (int file, int command, off_t size), (file, command, size),
     lock_from_here(REAL(lockf), file, command, size, CALLER))
WRAP(int, lockf64, (int file, int command, off64_t size), (file, command, size),
     lock_from_here(REAL(lockf64), file, command, size, CALLER))
// clang-format on
