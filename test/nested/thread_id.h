#ifndef ULMT_TEST_THREAD_ID_H
#define ULMT_TEST_THREAD_ID_H

#include <sys/syscall.h>

/* Bypasses libc: a member that libulmt sees asking for its thread is given one of its own. */
static inline long unseen_thread_id(void)
{
    long result = SYS_gettid;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result;
}

#endif
