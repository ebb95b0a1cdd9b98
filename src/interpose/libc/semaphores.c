// POSIX and System V semaphores. sched/task/taken.h has what it means to have taken one.
#include "interpose/libc/locks.h"

#include "sched/task/taken.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/sem.h>

// Whether the program may be counting on EINTR. We cannot tell which signal it was.
static bool program_wants_interruptions(void)
{
    const uint64_t faults = 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGFPE | 1 << SIGILL | 1 << SIGABRT | 1 << SIGTRAP;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if ((number < SIGSYS && faults >> number & 1) || (number > SIGSYS && number < SIGRTMIN))
            continue;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
            !(action.sa_flags & SA_RESTART))
            return true;
    }
    return false;
}

static int wait_for_post(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    if (time && clock == CLOCK_REALTIME)
        return QUIETLY(REAL(sem_timedwait)(semaphore, time));
    return time ? QUIETLY(REAL(sem_clockwait)(semaphore, clock, time)) : QUIETLY(REAL(sem_wait)(semaphore));
}

static int note_if_taken(uintptr_t name, int result)
{
    if (result == 0)
        taken_add(taken_semaphore(name));
    claim_release_running();
    return result;
}

// No address is odd.
static uintptr_t name_in_set(int set, const struct sembuf *step)
{
    return ((uintptr_t)set << 16 | step->sem_num) << 1 | 1;
}

// A POSIX semaphore, or else one step that takes from a set.
struct taking {
    sem_t *semaphore;
    int set;
    struct sembuf step;
    clockid_t clock;
    const struct timespec *time; // for a step, a length
};

static uintptr_t name_of(const struct taking *taking)
{
    return taking->semaphore ? (uintptr_t)taking->semaphore : name_in_set(taking->set, &taking->step);
}

static int step_at_once(const struct taking *taking, int sign)
{
    struct sembuf step = {taking->step.sem_num, (short)(sign * taking->step.sem_op),
                          (short)(taking->step.sem_flg | IPC_NOWAIT)};
    return REAL(semtimedop)(taking->set, &step, 1, NULL);
}

static int take_if_free(const struct taking *taking, const void *caller)
{
    lock_prepare(caller);
    return note_if_taken(name_of(taking),
                         taking->semaphore ? REAL(sem_trywait)(taking->semaphore) : step_at_once(taking, 1));
}

// ETIMEDOUT without a time means only that LOCK_PATIENCE is up. Returns 0 or an error number.
static int wait_to_take(const struct taking *taking, const void *caller)
{
    bool is_brief = !taking->time && lock_holder_may_need_thread(caller);
    clockid_t clock = taking->clock;
    struct timespec end = is_brief && taking->semaphore ? patience_end(&clock) : clock_timespec(LOCK_PATIENCE);
    const struct timespec *time = is_brief ? &end : taking->time;
    struct sembuf step = taking->step;
    if (taking->semaphore ? wait_for_post(taking->semaphore, clock, time) == 0
                          : QUIETLY(REAL(semtimedop)(taking->set, &step, 1, time)) == 0)
        return 0;
    int error = libc_errno();
    // Unlike sem_wait, a timed wait is not restarted after a handler.
    bool is_restarted = is_brief && error == EINTR && taking->semaphore && !program_wants_interruptions();
    return is_restarted || (is_brief && error == EAGAIN) ? ETIMEDOUT : error;
}

// It waits without a claim, since whoever is to post may need the member's number first.
static int take(const struct taking *taking, const void *caller)
{
    int old_error = libc_errno();
    for (int error; (error = wait_to_take(taking, caller)) || !lock_may_keep(caller); libc_fail(old_error)) {
        if (error && (error != ETIMEDOUT || taking->time))
            return libc_fail(error);
        if (!error)
            (void)(taking->semaphore ? REAL(sem_post)(taking->semaphore) : step_at_once(taking, -1));
        else
            preempt_take_deferred(); // whoever is to post may be waiting for a task that only this thread can run
        if (take_if_free(taking, caller) == 0)
            return libc_fail(old_error), 0;
    }
    return note_if_taken(name_of(taking), 0);
}

static int take_posix(sem_t *semaphore, clockid_t clock, const struct timespec *time, const void *caller)
{
    int value = 0;
    // A task that waits again for a semaphore uses it for signals. Any other that it has taken may be a lock.
    if (REAL(sem_getvalue)(semaphore, &value) == 0 && value <= 0)
        taken_remove(taken_semaphore((uintptr_t)semaphore));
    return take(&(struct taking){semaphore, .clock = clock, .time = time}, caller);
}

// Several steps cannot be undone, so the member is claimed first. The call has read them if it succeeds.
static int operate(int set, struct sembuf *steps, size_t count, const struct timespec *length, const void *caller)
{
    bool takes = false;
    for (size_t index = 0; steps && index < count; index++)
        takes |= steps[index].sem_op < 0;
    if (takes && count == 1 && !(steps->sem_flg & IPC_NOWAIT))
        return take(&(struct taking){.set = set, .step = *steps, .time = length}, caller);
    if (takes)
        lock_prepare(caller);
    int result = QUIETLY(REAL(semtimedop)(set, steps, count, length));
    for (size_t index = 0; result == 0 && steps && index < count; index++)
        if (steps[index].sem_op)
            (steps[index].sem_op < 0 ? taken_add : taken_remove)(taken_semaphore(name_in_set(set, &steps[index])));
    claim_release_running();
    return result;
}

static int post(sem_t *semaphore)
{
    int result = REAL(sem_post)(semaphore);
    taken_remove(taken_semaphore((uintptr_t)semaphore));
    return result;
}

// clang-format off
WRAP(int, sem_wait, (sem_t *semaphore), (semaphore), take_posix(semaphore, CLOCK_MONOTONIC, NULL, CALLER))
WRAP(int, sem_timedwait, (sem_t *semaphore, const struct timespec *time), (semaphore, time),
     take_posix(semaphore, CLOCK_REALTIME, time, CALLER))
WRAP(int, sem_clockwait, (sem_t *semaphore, clockid_t clock, const struct timespec *time), (semaphore, clock, time),
     take_posix(semaphore, clock, time, CALLER))
WRAP(int, sem_trywait, (sem_t *semaphore), (semaphore), take_if_free(&(struct taking){.semaphore = semaphore}, CALLER))
WRAP(int, sem_post, (sem_t *semaphore), (semaphore), post(semaphore))

WRAP(int, semop, (int set, struct sembuf *steps, size_t count), (set, steps, count),
     operate(set, steps, count, NULL, CALLER))
WRAP(int, semtimedop, (int set, struct sembuf *steps, size_t count, const struct timespec *length),
     (set, steps, count, length), operate(set, steps, count, length, CALLER))
// clang-format on
