// What the wrappers of locks share with those of conditions, guards and semaphores. For a watched call.
#pragma once

#include "base/timing.h"
#include "interpose/libc/real.h"
#include "sched/task/posix_lock.h"

#include <pthread.h>
#include <semaphore.h>

#if !__GLIBC_PREREQ(2, 30)
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);
#endif

// LOCK_PATIENCE from now, and the clock that it is on: the monotonic one, if this glibc can wait by that.
struct timespec patience_end(clockid_t *clock);

// As pthread_mutex_lock and pthread_mutex_unlock from that code.
int watched_mutex_lock(pthread_mutex_t *mutex, const void *caller);
int watched_mutex_unlock(pthread_mutex_t *mutex);

#define AS_OWNER(name, ...) AS_OWNER_(name, __VA_ARGS__, 0, 0, 0, 0)
#define AS_OWNER_(name, a, b, c, d, ...)                                                                               \
    call_as_owner((void (*)(void))REAL(name), (const void *)(a), (const void *)(intptr_t)(b),                          \
                  (const void *)(intptr_t)(c), (const void *)(intptr_t)(d))
