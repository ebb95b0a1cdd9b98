// File locks. sched/task/taken.h has what it means to have taken one.
//
// The holder may be a member of a nested team on this thread.
// A slice is a try that does not wait, and a sleep. Whatever else a try meets, the real call meets again and reports.
#include "base/system.h"
#include "interpose/libc/locks.h"
#include "interpose/libc/slices.h"
#include "sched/task/taken.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/file.h>
#include <unistd.h>

// Only a call that waits can learn of a deadlock between processes, so a wait for another's record lock has few slices.
enum { MOST_SLICES_FOR_PROCESS = 500 };

enum outcome { TAKEN, BUSY, INTERRUPTED, LEFT_TO_REAL_CALL };

// `old_error` is errno as it was before the try.
static enum outcome end_slice(const struct slices *slices, int result, int old_error)
{
    if (result == 0)
        return TAKEN;
    bool is_busy = libc_errno() == EAGAIN;
    libc_fail(old_error);
    return !is_busy ? LEFT_TO_REAL_CALL : sleep_through_slice(slices) ? BUSY : INTERRUPTED;
}

#define FINISH(outcome, real_call)                                                                                     \
    ((outcome) == TAKEN ? 0 : (outcome) == INTERRUPTED ? libc_fail(EINTR) : QUIETLY(real_call))

static int wait_for_whole_file(int file, int operation)
{
    enum outcome outcome = BUSY;
    int error = libc_errno();
    for (struct slices slices = {.deadline = NEVER}; outcome == BUSY && next_slice(&slices);)
        outcome = end_slice(&slices, REAL(flock)(file, operation | LOCK_NB), error);
    return FINISH(outcome, REAL(flock)(file, operation));
}

static bool is_held_by_open_file(int file, struct flock range)
{
    return system_call(SYS_fcntl, file, F_GETLK, (long)&range, 0) == 0 &&
           (range.l_type == F_UNLCK || range.l_pid == -1);
}

static enum outcome try_range_in_slices(int file, int command, struct flock *range)
{
    enum outcome outcome = BUSY;
    int error = libc_errno(), slices_left = MOST_SLICES_FOR_PROCESS;
    for (struct slices slices = {.deadline = NEVER}; outcome == BUSY && slices_left && next_slice(&slices);) {
        outcome = end_slice(&slices, REAL(fcntl)(file, command == F_SETLKW ? F_SETLK : F_OFD_SETLK, range), error);
        if (outcome == BUSY && command == F_SETLKW && !is_held_by_open_file(file, *range))
            slices_left--;
    }
    return outcome;
}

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
    lock_settle();
    return result;
}

static int lock_whole_file(int file, int operation, const void *caller)
{
    bool takes = !(operation & LOCK_UN), waits = operation == LOCK_SH || operation == LOCK_EX;
    if (takes)
        lock_prepare(caller);
    return note(waits ? wait_for_whole_file(file, operation) : REAL(flock)(file, operation), takes, file, NULL);
}

static int lock_range(__typeof__(fcntl) *real, int file, int command, struct flock *range, const void *caller)
{
    bool takes = range && range->l_type != F_UNLCK;
    if (takes)
        lock_prepare(caller);
    if (command == F_SETLK || command == F_OFD_SETLK)
        return note(real(file, command, range), takes, file, range);
    enum outcome outcome = try_range_in_slices(file, command, range);
    return note(FINISH(outcome, real(file, command, range)), takes, file, range);
}

static int lock_from_here(__typeof__(lockf) *real, int file, int command, off_t size, const void *caller)
{
    if (command == F_TEST)
        return real(file, command, size);
    if (command != F_ULOCK)
        lock_prepare(caller);
    if (command != F_LOCK)
        return note(real(file, command, size), command != F_ULOCK, file, NULL);
    enum outcome outcome =
        try_range_in_slices(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_CUR, .l_len = size});
    return note(FINISH(outcome, real(file, command, size)), true, file, NULL);
}

static int close_file(int file)
{
    int result = REAL(close)(file);
    taken_remove(range_of(file, NULL));
    return result;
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
WRAP(int, close, (int file), (file), close_file(file))
// clang-format on
