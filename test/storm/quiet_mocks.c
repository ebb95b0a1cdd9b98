// Stands between libulmt and libc. Each call sleeps in a way that any signal ends, and wants the arguments 1, 2, 3...
#include "check.h"

#include <sys/syscall.h>
#include <time.h>

static long sleep_briefly(const long *arguments, int count)
{
    for (int i = 0; i < count; i++)
        CHECK_EQ(arguments[i], i + 1);
    long result = SYS_nanosleep;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(&(struct timespec){.tv_nsec = 100000}), "S"(0)
                     : "rcx", "r11", "memory");
    return result;
}

#define CALL(name, count)                                                                                              \
    long name(int a, int b, int c, int d, int e)                                                                       \
    {                                                                                                                  \
        return sleep_briefly((long[]){a, b, c, d, e}, count);                                                          \
    }
#include "quiet_calls.def"
