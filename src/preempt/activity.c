#include "preempt/activity.h"

#include "base/clock.h"
#include "base/system.h"
#include "base/valgrind.h"

#include <fcntl.h>
#include <string.h>

uint64_t thread_processor_time(pid_t thread)
{
    enum { PER_THREAD_SCHEDULER_CLOCK = 6 }; // the kernel's encoding, which pthread_getcpuclockid gives too
    clockid_t clock = (clockid_t)(~(unsigned)thread << 3 | PER_THREAD_SCHEDULER_CLOCK);
    struct timespec time = {0};
    system_call(SYS_clock_gettime, clock, (long)&time, 0, 0);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

// The letter of proc(5); 0 if it cannot be read.
static char state_of(pid_t thread)
{
    static const char folder[] = "/proc/self/task/", name[] = "/stat";
    char text[64] = "";
    char *start = memcpy(text + sizeof text - sizeof name, name, sizeof name);
    for (; thread; thread /= 10)
        *--start = (char)('0' + thread % 10);
    start = memcpy(start - (sizeof folder - 1), folder, sizeof folder - 1);
    long file = system_call(SYS_open, (long)start, O_RDONLY | O_CLOEXEC, 0, 0);
    if (file < 0)
        return 0;
    long length = system_call(SYS_read, file, (long)text, sizeof text, 0);
    system_call(SYS_close, file, 0, 0, 0);
    const char *name_end = length > 2 ? memrchr(text, ')', (size_t)length - 2) : NULL;
    if (!name_end)
        return 0;
    return name_end[2];
}

static bool is_blocked(pid_t thread, bool if_unknown)
{
    // Valgrind runs one thread at a time, and the kernel sees all the others as blocked.
    if (ask_valgrind(VALGRIND_IS_RUNNING, 0, 0))
        return if_unknown;
    uint64_t time = thread_processor_time(thread);
    if (thread_processor_time(thread) != time)
        return false;
    char state = state_of(thread);
    return state ? state != 'R' : if_unknown;
}

bool thread_is_blocked(pid_t thread)
{
    return is_blocked(thread, false);
}

bool thread_may_be_blocked(pid_t thread)
{
    return is_blocked(thread, true);
}
