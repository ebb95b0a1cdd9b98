#include "preempt/signals.h"

#include "base/options.h"
#include "base/spinlock.h"
#include "base/system.h"
#include "base/timing.h"
#include "trace/trace.h"

#include <string.h>
#include <ucontext.h>

enum { BLANKET_MASK_SIZE = 48 };

// libc's other name for it, which we do not wrap.
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

struct shared_signal {
    atomic_int number;
    struct sigaction ours, programs;
};

static struct shared_signal shared[4];
static struct spinlock lock; // taken with all signals blocked
static atomic_long process;  // a child of vfork shares our memory but not our handlers
static _Thread_local bool hides_block;
static atomic_bool some_thread_hides_block;

uint64_t signals_change_mask(int how, uint64_t mask)
{
    uint64_t old = 0;
    system_call(SYS_rt_sigprocmask, how, (long)&mask, (long)&old, sizeof mask);
    return old;
}

static uint64_t take_lock(void)
{
    uint64_t mask = signals_change_mask(SIG_BLOCK, UINT64_MAX);
    spinlock_take(&lock);
    return mask;
}

static void drop_lock(uint64_t mask)
{
    spinlock_drop(&lock);
    signals_change_mask(SIG_SETMASK, mask);
}

static struct shared_signal *record_of(int number)
{
    return &shared[number == SIGSEGV ? 1 : number == SIGTERM ? 2 : number == SIGINT ? 3 : 0];
}

static bool is_covered(int number)
{
    return (number == SIGTERM || number == SIGINT) && record_of(number)->number;
}

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static bool needs_cover(const struct sigaction *action)
{
    return action->sa_handler == SIG_DFL || (is_handler(action) && (action->sa_flags & SA_RESETHAND));
}

static signal_handler on_ending;

// Under the lock. Returns the program's earlier action.
static struct sigaction cover(int number, const struct sigaction *action)
{
    struct shared_signal *record = record_of(number);
    struct sigaction ours = {.sa_sigaction = on_ending, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK}, old;
    if (is_handler(action))
        ours.sa_flags &= SA_SIGINFO | action->sa_flags;
    memset(&ours.sa_mask, -1, sizeof ours.sa_mask);
    __sigaction(number, &ours, &old);
    if (old.sa_sigaction == on_ending)
        old = record->programs;
    record->programs = *action;
    return old;
}

EXPORTED void __tsan_init(void) __attribute__((weak));

void signals_cover_endings(void)
{
    if (__tsan_init) // it keeps the program's handlers in a table of its own, which we would bypass
        return;
    uint64_t mask = take_lock();
    process = system_call(SYS_getpid, 0, 0, 0, 0);
    static const int numbers[] = {SIGTERM, SIGINT};
    // The first process of a container does not die by these.
    for (size_t i = 0; i < COUNT_OF(numbers) && process != 1; i++) {
        record_of(numbers[i])->number = numbers[i];
        struct sigaction action;
        if (__sigaction(numbers[i], NULL, &action) != 0 || !needs_cover(&action))
            continue;
        struct sigaction latest = cover(numbers[i], &action);
        if (latest.sa_handler != action.sa_handler) // another thread has just set it
            __sigaction(numbers[i], &latest, NULL);
    }
    drop_lock(mask);
}

static struct sigaction covered_action(int number)
{
    if (process != system_call(SYS_getpid, 0, 0, 0, 0))
        return record_of(number)->programs;
    uint64_t mask = take_lock();
    struct sigaction action = record_of(number)->programs;
    drop_lock(mask);
    return action;
}

void signals_uncover(int number, struct sigaction *old)
{
    if (old && is_covered(number) && old->sa_sigaction == on_ending)
        *old = covered_action(number);
}

static bool exchange_cover(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!action || !needs_cover(action) || process != system_call(SYS_getpid, 0, 0, 0, 0))
        return false;
    uint64_t mask = take_lock();
    struct sigaction before = cover(number, action);
    drop_lock(mask);
    if (old)
        *old = before;
    return true;
}

void signals_take(int number, signal_handler *handler, int flags)
{
    struct shared_signal *record = record_of(number);
    uint64_t mask = take_lock();
    process = system_call(SYS_getpid, 0, 0, 0, 0);
    if (record->number != number) {
        record->number = number;
        record->ours = (struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
        __sigaction(number, &record->ours, &record->programs);
    }
    drop_lock(mask);
}

void signals_after_fork(void)
{
    process = system_call(SYS_getpid, 0, 0, 0, 0);
    spinlock_drop(&lock);
}

bool signals_exchange(int number, const struct sigaction *action, struct sigaction *old)
{
    struct shared_signal *record = record_of(number);
    if (!number || record->number != number)
        return false;
    if (is_covered(number))
        return exchange_cover(number, action, old);
    if (process != system_call(SYS_getpid, 0, 0, 0, 0)) {
        if (action)
            __sigaction(number, action, NULL);
        if (old)
            *old = record->programs;
        return true;
    }
    uint64_t mask = take_lock();
    struct sigaction before = record->programs;
    if (action)
        record->programs = *action;
    if (action && (record->ours.sa_flags & SA_ONSTACK)) // undoes signals_leave_alternate_stack
        __sigaction(number, &record->ours, NULL);
    drop_lock(mask);
    if (old)
        *old = before;
    return true;
}

static bool read_programs_action(int number, struct sigaction *action)
{
    if (!signals_exchange(number, NULL, action) && __sigaction(number, NULL, action) != 0)
        return false;
    signals_uncover(number, action);
    return true;
}

bool signals_program_handles(int number)
{
    struct sigaction action;
    return read_programs_action(number, &action) && is_handler(&action);
}

bool signals_handler_may_run(const ucontext_t *interrupted, uint64_t usual_mask)
{
    uint64_t faults =
        signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE) | signal_bit(SIGABRT);
    if (interrupted->uc_sigmask.__val[0] & ~usual_mask)
        return true;
    struct sigaction action;
    for (int number = 1; number < NSIG; number++)
        if (!(faults & signal_bit(number)) && read_programs_action(number, &action) && (action.sa_flags & SA_NODEFER))
            return true;
    return false;
}

void signals_choose(void)
{
    if (option_is_given(&options.signal) || !signals_program_handles(options.signal))
        return;
    // Programs count up from SIGRTMIN, and valgrind has SIGRTMAX.
    for (int number = SIGRTMAX - 3; number > SIGRTMIN; number--) {
        if (!signals_program_handles(number)) {
            options.signal = number;
            return;
        }
    }
}

static void queue_again(int number, siginfo_t *info, bool is_for_thread)
{
    long pid = system_call(SYS_getpid, 0, 0, 0, 0);
    if (is_for_thread)
        system_call(SYS_rt_tgsigqueueinfo, pid, system_call(SYS_gettid, 0, 0, 0, 0), number, (long)info);
    else
        system_call(SYS_kill, pid, number, 0, 0);
}

// The signal is blocked in our handler, and ends the process when that returns.
static void act_by_default(int number, siginfo_t *info)
{
    if (number == SIGURG || number == SIGWINCH || number == SIGCHLD || number == SIGCONT)
        return;
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    queue_again(number, info, true);
}

static void call_handler(const struct sigaction *action, int number, siginfo_t *info, ucontext_t *context)
{
    uint64_t mask = context->uc_sigmask.__val[0] | action->sa_mask.__val[0];
    mask |= action->sa_flags & SA_NODEFER ? 0 : signal_bit(number);
    struct sigaction reset = {.sa_handler = SIG_DFL, .sa_mask = action->sa_mask, .sa_flags = action->sa_flags};
    if ((action->sa_flags & SA_RESETHAND) && !signals_exchange(number, &reset, NULL))
        __sigaction(number, &reset, NULL);
    uint64_t ours = signals_change_mask(SIG_SETMASK, mask);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(number, info, context);
    else
        action->sa_handler(number);
    signals_change_mask(SIG_SETMASK, ours);
}

void signals_forward(int number, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = {.sa_handler = SIG_DFL};
    signals_exchange(number, NULL, &action);
    bool is_fault = number == SIGSEGV && info->si_code > 0;
    if (number == options.signal && hides_block && is_handler(&action)) {
        // The program has come to use the signal, so its block must be real.
        hides_block = false;
        context->uc_sigmask.__val[0] |= signal_bit(number);
        queue_again(number, info, info->si_code == SI_TKILL);
    } else if (is_handler(&action)) {
        call_handler(&action, number, info, context);
    } else if (action.sa_handler == SIG_DFL || is_fault) {
        act_by_default(number, info);
    }
}

// A handler that is covered runs once, so two signals at the same time must not both find it.
static struct sigaction use_covered_action(int number)
{
    if (process != system_call(SYS_getpid, 0, 0, 0, 0))
        return record_of(number)->programs;
    uint64_t mask = take_lock();
    struct sigaction action = record_of(number)->programs;
    record_of(number)->programs.sa_handler = SIG_DFL;
    drop_lock(mask);
    return action;
}

static void on_ending(int number, siginfo_t *info, void *context)
{
    struct sigaction action = use_covered_action(number);
    if (is_handler(&action)) {
        call_handler(&action, number, info, context);
    } else if (!trace_end_by_signal(number)) {
        act_by_default(number, info);
        signals_change_mask(SIG_UNBLOCK, signal_bit(number)); // after ppoll the thread's own mask may block it
    }
}

// The kernel would have ended every thread within the call. Our handler may run on another, and the sender must not
// overtake it on the way to _exit or abort. Nothing tells whether it will run: the signal may be for sigwait.
void signals_after_kill(pid_t target, int number)
{
    if (!is_covered(number) || (target && target != process && target != -system_call(SYS_getpgrp, 0, 0, 0, 0)))
        return;
    struct sigaction action;
    struct timespec grace = clock_timespec(OWN_KILL_GRACE);
    if (read_programs_action(number, &action) && action.sa_handler == SIG_DFL)
        system_call(SYS_nanosleep, (long)&grace, 0, 0, 0);
}

bool signals_leave_alternate_stack(int number, siginfo_t *info)
{
    struct shared_signal *record = record_of(number);
    uint64_t mask = take_lock();
    bool leaves = is_handler(&record->programs) && !(record->programs.sa_flags & SA_ONSTACK);
    if (leaves) {
        struct sigaction ours = record->ours;
        ours.sa_flags &= ~SA_ONSTACK;
        __sigaction(number, &ours, NULL);
        queue_again(number, info, true);
    }
    drop_lock(mask);
    return leaves;
}

static bool is_blanket(uint64_t mask)
{
    return __builtin_popcountll(mask) >= BLANKET_MASK_SIZE;
}

void signals_reveal_mask(void)
{
    // The end of a handler, or siglongjmp, may have changed the mask behind our back.
    if (hides_block && is_blanket(signals_change_mask(SIG_BLOCK, 0)))
        signals_change_mask(SIG_BLOCK, signal_bit(options.signal));
    hides_block = false;
}

void signals_inherit_mask(void)
{
    hides_block = some_thread_hides_block;
    signals_reveal_mask();
}

bool signals_review_mask(void)
{
    uint64_t mask = signals_change_mask(SIG_BLOCK, 0);
    if (options.preempt == PREEMPT_OFF || !(mask & signal_bit(options.signal)))
        return false;
    if (!is_blanket(mask) || signals_program_handles(options.signal))
        return true;
    hides_block = true;
    some_thread_hides_block = true;
    signals_change_mask(SIG_UNBLOCK, signal_bit(options.signal));
    return false;
}
