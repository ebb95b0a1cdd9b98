// Waits for file locks. The holder may be a context of this thread: a lock belongs to an open file, which can pass from
// task to task and is closed unseen, so taking one is not counted as a hold.
//
// A slice is a try that does not wait, and a sleep. Whatever else a try meets, the real call meets again and reports.
#include "base/system.h"
#include "interpose/libc/slices.h"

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

static int lock_whole_file(int file, int operation)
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

static int lock_range(__typeof__(fcntl) *real, int file, int command, struct flock *range)
{
    enum outcome outcome = try_range_in_slices(file, command, range);
    return FINISH(outcome, real(file, command, range));
}

static int lock_from_here(__typeof__(lockf) *real, int file, int command, off_t size)
{
    if (command != F_LOCK)
        return real(file, command, size);
    enum outcome outcome =
        try_range_in_slices(file, F_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_whence = SEEK_CUR, .l_len = size});
    return FINISH(outcome, real(file, command, size));
}

// As in libc, the argument is read as a pointer, whether the command takes one, an int or none.
#define WRAP_CONTROL(name)                                                                                             \
    WRAPPER int name(int file, int command, ...)                                                                       \
    {                                                                                                                  \
        va_list list;                                                                                                  \
        va_start(list, command);                                                                                       \
        void *argument = va_arg(list, void *);                                                                         \
        va_end(list);                                                                                                  \
        if ((command == F_SETLKW || command == F_OFD_SETLKW) && IS_WATCHED())                                          \
            return lock_range(REAL(name), file, command, argument);                                                    \
        return REAL(name)(file, command, argument);                                                                    \
    }

// clang-format off
WRAP_CONTROL(fcntl)
WRAP_CONTROL(fcntl64)
WRAP(int, flock, (int file, int operation), (file, operation),
     operation == LOCK_SH || operation == LOCK_EX ? lock_whole_file(file, operation) : REAL(flock)(file, operation))
WRAP(int, lockf, (int file, int command, off_t size), (file, command, size),
     lock_from_here(REAL(lockf), file, command, size))
WRAP(int, lockf64, (int file, int command, off64_t size), (file, command, size),
     lock_from_here(REAL(lockf64), file, command, size))
// clang-format on
