// Who writes the outputs, and when: the thread that calls exit, or the one that takes a fatal SIGTERM or SIGINT.
//
// The signal's handler writes them itself. It may have interrupted anything, so the writers take no lock and allocate
// nothing, and it moves to a stack of its own. First it stops the other threads, which would be dead by now without us.
// A thread that waited for the signal would be an extra thread in a plain program, and could find malloc locked as
// well. A forked copy could write at leisure, but the files would not be there when the parent's wait returns.
//
// The first to come writes, and a signal that comes meanwhile does not cut that short: `timeout` and mpirun send
// several. What ends a write that is stuck is a timer instead, which has the writer look at itself.
// If exit was first, the process would have ended by now without us, so exit goes on and flushes the program's output.
#include "trace/ending.h"

#include "base/system.h"
#include "base/timing.h"
#include "trace/process.h"
#include "trace/symbols.h"
#include "trace/trace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

// It stops the other threads, and is the timer's. libc keeps this one for setuid, and lets no thread block it.
enum { OWN_SIGNAL = __SIGRTMIN + 1 };
enum { WRITER_STACK_SIZE = 128 << 10 };

enum stage { NOT_BEGUN, AT_EXIT, IN_HANDLER, WRITTEN };

struct ending {
    _Alignas(uint64_t) pid_t writer;
    uint16_t stage;
    uint16_t signal; // by which the process is to die, or 0
};

static _Atomic struct ending ending;
static atomic_uint stopped_threads;
static atomic_bool has_been_stuck;

struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags, restorer, mask;
};

static void exchange_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    system_call(SYS_rt_sigaction, number, (long)action, (long)old, sizeof action->mask);
}

static void unblock(int number)
{
    uint64_t mask = UINT64_C(1) << (number - 1);
    system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&mask, 0, sizeof mask);
}

static pid_t own_thread(void)
{
    return (pid_t)system_call(SYS_gettid, 0, 0, 0, 0);
}

static void send_to(long thread, int number)
{
    system_call(SYS_tgkill, system_call(SYS_getpid, 0, 0, 0, 0), thread, number, 0);
}

static void make_fatal(int number)
{
    exchange_action(number, &(struct kernel_action){0}, NULL);
    unblock(number);
}

static void die(int number)
{
    make_fatal(number);
    send_to(own_thread(), number);
    system_call(SYS_exit_group, 128 + number, 0, 0, 0); // a debugger has swallowed it
}

static void await_death(void)
{
    atomic_fetch_add(&stopped_threads, 1);
    for (;;)
        system_call(SYS_pause, 0, 0, 0, 0);
}

// A call that the timer finds waiting is about to be restarted, so the next instruction is `syscall` again.
static void look_at_writer(greg_t *registers)
{
    static uint64_t last_progress, last_written;
    const unsigned char *next = (const unsigned char *)registers[REG_RIP];
    uint64_t now = clock_now(), written = outputs_bytes_written();
    struct ending seen = atomic_load(&ending);
    bool is_computing = seen.stage != WRITTEN && (next[0] != 0x0f || next[1] != 0x05);
    if (!last_progress || written != last_written || is_computing)
        last_progress = now;
    last_written = written;
    if (now - last_progress < WRITER_PATIENCE)
        return;
    if (seen.stage == WRITTEN) // the rest of exit has had its time
        die(seen.signal);
    has_been_stuck = true;
    if (registers[REG_RAX] == SYS_write || registers[REG_RAX] == SYS_flock) { // the other outputs may do better
        registers[REG_RAX] = -ETIME;
        registers[REG_RIP] += 2;
        return;
    }
    outputs_abandon();
    die(seen.signal);
}

static void on_own_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    struct ending seen = atomic_load(&ending);
    if (seen.writer == own_thread())
        look_at_writer(((ucontext_t *)context)->uc_mcontext.gregs);
    else
        await_death();
}

static void watch_writer(struct ending now)
{
    struct kernel_action action = {0};
    exchange_action(now.signal, NULL, &action); // for libc's way back from a handler
    action.handler = on_own_signal;
    action.flags = (action.flags & ~(uint64_t)SA_RESETHAND) | SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    action.mask = UINT64_MAX;
    exchange_action(OWN_SIGNAL, &action, NULL);

    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = OWN_SIGNAL, ._sigev_un._tid = now.writer};
    struct itimerspec times = {clock_timespec(WRITER_LOOK_PERIOD), clock_timespec(WRITER_LOOK_PERIOD)};
    int timer = 0;
    if (system_call(SYS_timer_create, CLOCK_MONOTONIC, (long)&event, (long)&timer, 0) == 0)
        system_call(SYS_timer_settime, timer, 0, (long)&times, 0);
    else
        make_fatal(now.signal); // only the next one can end a write that is stuck
}

// Returns how many there are.
static unsigned signal_other_threads(void)
{
    unsigned count = 0;
    long directory = system_call(SYS_open, (long)"/proc/self/task", O_RDONLY | O_CLOEXEC, 0, 0);
    _Alignas(struct dirent64) char entries[4096] = "";
    for (long size; (size = system_call(SYS_getdents64, directory, (long)entries, sizeof entries, 0)) > 0;) {
        for (const char *next = entries; next < entries + size; next += ((const struct dirent64 *)next)->d_reclen) {
            long thread = strtol(next + offsetof(struct dirent64, d_name), NULL, 10);
            if (thread && thread != own_thread()) {
                send_to(thread, OWN_SIGNAL);
                count++;
            }
        }
    }
    system_call(SYS_close, directory, 0, 0, 0);
    return count;
}

// One that has not stopped yet may be starting another. Some never will: a first thread that has exited, or the
// kernel's.
static void stop_other_threads(void)
{
    struct timespec nap = clock_timespec(STOPPING_NAP);
    for (uint64_t waited = 0; waited < STOPPING_PATIENCE; waited += STOPPING_NAP) {
        unsigned stopped = atomic_load(&stopped_threads);
        if (signal_other_threads() <= stopped)
            return;
        system_call(SYS_nanosleep, (long)&nap, 0, 0, 0);
    }
}

static void write_and_die(void)
{
    struct ending now = atomic_load(&ending);
    watch_writer(now);
    stop_other_threads();
    unblock(OWN_SIGNAL);
    process_write_outputs(now.signal);
    die(now.signal);
}

static void leave_stack_for(void (*function)(void))
{
    static _Alignas(16) char stack[WRITER_STACK_SIZE];
    __asm__ volatile("mov %0, %%rsp; call *%1; ud2" : : "r"(stack + sizeof stack), "r"(function) : "memory");
}

bool trace_end_by_signal(int number)
{
    if (!process_has_something_to_write())
        return false;
    struct ending seen = atomic_load(&ending), next;
    do {
        if (seen.stage == WRITTEN && !seen.signal)
            return false;
        if (seen.signal && seen.writer != own_thread())
            await_death();
        if (seen.signal)
            return true;
        next = seen.stage == AT_EXIT ? seen : (struct ending){.writer = own_thread(), .stage = IN_HANDLER};
        next.signal = (uint16_t)number;
    } while (!atomic_compare_exchange_weak(&ending, &seen, next));
    if (next.stage == IN_HANDLER)
        leave_stack_for(write_and_die);
    watch_writer(next);
    if (next.writer != own_thread()) { // it could end the process, now that its call has been interrupted
        symbols_stop_demangling();     // it may be inside malloc
        await_death();
    }
    return true;
}

// A destructor runs after the program's own exit handlers, which may still use OpenMP.
__attribute__((destructor)) static void write_at_exit(void)
{
    if (!process_has_something_to_write())
        return;
    struct ending seen = {0}, next = {.writer = own_thread(), .stage = AT_EXIT};
    if (!atomic_compare_exchange_strong(&ending, &seen, next))
        await_death();
    process_write_outputs(0);
    seen = next;
    do {
        next = seen;
        next.stage = WRITTEN;
    } while (!atomic_compare_exchange_weak(&ending, &seen, next));
    if (has_been_stuck)
        die(seen.signal);
}

void ending_after_fork(void)
{
    struct ending none = {0};
    atomic_store(&ending, none);
}
