// The program's own handlers and masks, where they meet our signals. preempt/signals.h has the rules.
#include "preempt/signals.h"
#include "interpose/libc/real.h"
#include "sched/core/binding.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/time.h>
#include <unistd.h>

static int exchange_in_libc(int number, const struct sigaction *action, struct sigaction *old)
{
    int result = REAL(sigaction)(number, action, old);
    if (result == 0)
        signals_uncover(number, old);
    return result;
}

WRAPPER int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return signals_exchange(number, action, old) ? 0 : exchange_in_libc(number, action, old);
}

#define WRAP_INSTALLER(name, flags)                                                                                    \
    WRAPPER sighandler_t name(int number, sighandler_t handler)                                                        \
    {                                                                                                                  \
        struct sigaction action = {.sa_handler = handler, .sa_flags = (flags)}, old;                                   \
        if (handler == SIG_ERR || !signals_exchange(number, &action, &old))                                            \
            old.sa_handler = REAL(name)(number, handler);                                                              \
        signals_uncover(number, &old);                                                                                 \
        return old.sa_handler;                                                                                         \
    }

WRAP_INSTALLER(signal, SA_RESTART)
sighandler_t bsd_signal(int number, sighandler_t handler);
WRAP_INSTALLER(bsd_signal, SA_RESTART)
WRAP_INSTALLER(ssignal, SA_RESTART)
WRAP_INSTALLER(sysv_signal, SA_RESETHAND | SA_NODEFER)
WRAP_INSTALLER(__sysv_signal, SA_RESETHAND | SA_NODEFER) // signal() in strict ISO C

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
WRAPPER sighandler_t sigset(int number, sighandler_t handler)
{
    struct sigaction old = {.sa_handler = REAL(sigset)(number, handler)};
    signals_uncover(number, &old);
    return old.sa_handler;
}
#pragma GCC diagnostic pop

// A mask is state that the task keeps in its thread.
static int change_mask(__typeof__(sigprocmask) *real, int how, const sigset_t *set, sigset_t *old, const char *called,
                       const void *caller)
{
    if (set && preempt_caller_is_program(caller))
        bind_running_task_at(REFUSAL_THREAD_QUERY, called, caller);
    signals_reveal_mask();
    int result = real(how, set, old);
    if (set)
        preempt_mask_changed();
    else
        signals_review_mask();
    return result;
}

static int after_kill(int result, pid_t target, int number)
{
    if (result == 0)
        signals_after_kill(target, number);
    return result;
}

WRAPPER int kill(pid_t target, int number)
{
    return after_kill(REAL(kill)(target, number), target, number);
}

WRAPPER int killpg(pid_t group, int number)
{
    return after_kill(REAL(killpg)(group, number), -group, number);
}

WRAPPER int sigqueue(pid_t target, int number, union sigval value)
{
    return after_kill(REAL(sigqueue)(target, number, value), target, number);
}

WRAPPER int pthread_kill(pthread_t thread, int number)
{
    return preempt_carry_signal(thread, number) ? 0 : after_kill(REAL(pthread_kill)(thread, number), 0, number);
}

// Fails for a thread that has ended; see versions.S.
NEVER_INLINE int old_pthread_kill(pthread_t thread, int number)
{
    return preempt_carry_signal(thread, number) ? 0 : REAL_VERSION(pthread_kill, "@GLIBC_2.2.5")(thread, number);
}

WRAPPER int raise(int number)
{
    own_thread_before(TOUCH_BLOCKING);
    return preempt_carry_signal(pthread_self(), number) ? 0 : REAL(raise)(number);
}

// An old kind of timeout sets an alarm, and has its handler jump out of the call. It counts to the end of the task.
static void expect_jump(void)
{
    struct member *member = this_member();
    if (member && member->task && !(task_flags(member->task) & TASK_IMPLICIT))
        member->context->expects_jump = true;
}

// Only a jump from a handler needs the mask.
__attribute__((used)) void *libc_before_sigsetjmp(_Atomic(void *) *slot, const char *name, const void *caller,
                                                  const void *place, int saves_mask)
{
    (void)caller, (void)place;
    if (saves_mask)
        expect_jump();
    void *function = load_relaxed(slot);
    return function ? function : libc_find(slot, name);
}

_Noreturn void __longjmp_chk(jmp_buf place, int value);

// After a jump out of a blocking call the thread would stay out of reach.
#define WRAP_JUMP(name)                                                                                                \
    EXPORTED void name(jmp_buf place, int value)                                                                       \
    {                                                                                                                  \
        const struct target *self = THREAD_LOCAL_READ(preempt_target);                                                 \
        if (self && unlikely(preempt_is_blocking(self)))                                                               \
            preempt_blocking_end();                                                                                    \
        REAL(name)(place, value);                                                                                      \
        __builtin_unreachable();                                                                                       \
    }

// clang-format off
WRAP_JUMP(longjmp)
WRAP_JUMP(_longjmp)
WRAP_JUMP(siglongjmp)
WRAP_JUMP(__longjmp_chk)

WRAP(unsigned, alarm, (unsigned seconds), (seconds), (expect_jump(), REAL(alarm)(seconds)))
WRAP(useconds_t, ualarm, (useconds_t first, useconds_t period), (first, period), (expect_jump(), REAL(ualarm)(first, period)))
WRAP(int, setitimer, (__itimer_which_t which, const struct itimerval *time, struct itimerval *old), (which, time, old),
     (expect_jump(), REAL(setitimer)(which, time, old)))

WRAP(int, sigprocmask, (int how, const sigset_t *set, sigset_t *old), (how, set, old),
     change_mask(REAL(sigprocmask), how, set, old, __func__, CALLER))
WRAP(int, pthread_sigmask, (int how, const sigset_t *set, sigset_t *old), (how, set, old),
     change_mask(REAL(pthread_sigmask), how, set, old, __func__, CALLER))

// clang-format on
