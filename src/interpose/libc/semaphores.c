// POSIX and System V semaphores. sched/task/taken.h has what it means to have taken one.
#include "interpose/libc/locks.h"
#include "interpose/libc/slices.h"
#include "sched/task/taken.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/sem.h>

static int wait_for_post(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    int old_error = libc_errno();
    for (struct slices slices = {.deadline = deadline_at(clock, time)}; next_slice(&slices);) {
        if (BRIEFLY(REAL(sem_clockwait)(semaphore, CLOCK_MONOTONIC, &slices.end)) == 0)
            return libc_fail(old_error), 0;
        int error = libc_errno();
        if (error != ETIMEDOUT && (error != EINTR || time || program_wants_interruptions()))
            return libc_fail(error);
        libc_fail(old_error);
    }
    return time ? QUIETLY(REAL(sem_clockwait)(semaphore, clock, time)) : QUIETLY(REAL(sem_wait)(semaphore));
}

static int note_if_taken(uintptr_t name, int result)
{
    if (result == 0)
        taken_add(taken_semaphore(name));
    lock_settle();
    return result;
}

static int take_if_free(sem_t *semaphore, const void *caller)
{
    lock_prepare(caller);
    return note_if_taken((uintptr_t)semaphore, REAL(sem_trywait)(semaphore));
}

static int take(sem_t *semaphore, clockid_t clock, const struct timespec *time, const void *caller)
{
    int value = 0;
    if (REAL(sem_getvalue)(semaphore, &value) == 0 && value <= 0)
        taken_forget_semaphores();
    for (;;) {
        int old_error = libc_errno();
        bool is_brief = !time && lock_holder_may_need_thread(caller);
        struct timespec end = is_brief ? clock_timespec(clock_now() + LOCK_PATIENCE) : (struct timespec){0};
        int result = wait_for_post(semaphore, clock, is_brief ? &end : time);
        int error = result ? libc_errno() : 0;
        bool goes_on = is_brief && (error == ETIMEDOUT || (error == EINTR && !program_wants_interruptions()));
        if (!goes_on && (result != 0 || lock_may_keep(caller)))
            return note_if_taken((uintptr_t)semaphore, result);
        if (!goes_on)
            REAL(sem_post)(semaphore);
        libc_fail(old_error);
        if (take_if_free(semaphore, caller) == 0)
            return 0;
        libc_fail(old_error);
    }
}

// No address is odd.
static uintptr_t name_in_set(int set, const struct sembuf *step)
{
    return ((uintptr_t)set << 16 | step->sem_num) << 1 | 1;
}

// The steps cannot be undone, so the member is claimed first. The call has read them if it succeeds.
static int operate(int set, struct sembuf *steps, size_t count, const struct timespec *length, const void *caller)
{
    bool takes = false;
    for (size_t index = 0; steps && index < count; index++)
        takes |= steps[index].sem_op < 0;
    if (takes)
        lock_prepare(caller);
    int result = QUIETLY(REAL(semtimedop)(set, steps, count, length));
    for (size_t index = 0; result == 0 && steps && index < count; index++)
        if (steps[index].sem_op)
            (steps[index].sem_op < 0 ? taken_add : taken_remove)(taken_semaphore(name_in_set(set, &steps[index])));
    lock_settle();
    return result;
}

static int post(sem_t *semaphore)
{
    int result = REAL(sem_post)(semaphore);
    taken_remove(taken_semaphore((uintptr_t)semaphore));
    return result;
}

// clang-format off
WRAP(int, sem_wait, (sem_t *semaphore), (semaphore), take(semaphore, CLOCK_MONOTONIC, NULL, CALLER))
WRAP(int, sem_timedwait, (sem_t *semaphore, const struct timespec *time), (semaphore, time),
     take(semaphore, CLOCK_REALTIME, time, CALLER))
WRAP(int, sem_clockwait, (sem_t *semaphore, clockid_t clock, const struct timespec *time), (semaphore, clock, time),
     take(semaphore, clock, time, CALLER))
WRAP(int, sem_trywait, (sem_t *semaphore), (semaphore), take_if_free(semaphore, CALLER))
WRAP(int, sem_post, (sem_t *semaphore), (semaphore), post(semaphore))

WRAP(int, semop, (int set, struct sembuf *steps, size_t count), (set, steps, count),
     operate(set, steps, count, NULL, CALLER))
WRAP(int, semtimedop, (int set, struct sembuf *steps, size_t count, const struct timespec *length),
     (set, steps, count, length), operate(set, steps, count, length, CALLER))
// clang-format on
