// The wrappers that a program reaches only by asking for a version. versions.map has the default versions; every other
// wrapper has none, and so serves whichever a program asks for.
#include <features.h>

.macro VERSION name, version, wrapper
    .text
    .hidden \wrapper
    .globl versioned_\name\()_\version
    .type versioned_\name\()_\version, @function
    .symver versioned_\name\()_\version, \name@GLIBC_\version
versioned_\name\()_\version:
    .cfi_startproc
    jmp \wrapper
    .cfi_endproc
    .size versioned_\name\()_\version, . - versioned_\name\()_\version
.endm

    // These meant something else once.
    VERSION pthread_kill, 2.2.5, old_pthread_kill
    VERSION posix_spawn, 2.2.5, old_posix_spawn
    VERSION posix_spawnp, 2.2.5, old_posix_spawnp

    // The glibc on which this build runs may lack these. Code that probes for one, through a weak symbol or dlsym, must
    // not then find ours. A build against 2.34 or later loads on 2.34.
    VERSION epoll_pwait2, 2.35, epoll_pwait2
#if !__GLIBC_PREREQ(2, 34)
    .irp name, _Fork, close_range, closefrom
    VERSION \name, 2.34, \name
    .endr
#endif
#if !__GLIBC_PREREQ(2, 30)
    VERSION getcpu, 2.29, getcpu
    VERSION gettid, 2.30, gettid
    .irp name, pthread_cond_clockwait, pthread_mutex_clocklock, pthread_rwlock_clockrdlock, pthread_rwlock_clockwrlock, sem_clockwait
    VERSION \name, 2.30, \name
    VERSION \name, 2.34, \name
    .endr
#endif

    .section .note.GNU-stack, "", @progbits
