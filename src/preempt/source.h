// Where interrupts come from. A source only makes a thread receive the signal; interrupt.c knows what it was for.
//
// Everything but `open` may run in a handler: it uses raw system calls, takes no lock and leaves errno alone.
#pragma once

#include "base/compiler.h"

#include <sys/types.h>

// A source's record of one thread.
struct source_thread {
    pid_t id;
    int timer; // of the signal source; negative if it has none
};

struct source {
    // Once, and again in the child of a fork, where no thread is attached. Reads options.signal and options.tick_us.
    // Returns null, or why the source cannot be used: a phrase such as "/dev/ulmt does not exist".
    const char *(*open)(void);
    // For the statistics, after the first attach; the string lasts.
    const char *(*name)(void);
    // The si_code of its signals.
    int signal_code;
    // Its signals can end a system call early, so blocking calls must keep them away.
    bool disturbs_system_calls;

    // The next four are called by the thread itself. `attach` returns 0 or an error number; after an error the thread
    // uses the signal source.
    int (*attach)(struct source_thread *thread);
    void (*detach)(struct source_thread *thread);
    // One signal after this many nanoseconds, in place of the alarm set before. Zero cancels. Not mixed with ticks.
    void (*set_alarm)(struct source_thread *thread, uint64_t delay);
    // A signal every options.tick_us.
    void (*set_ticks)(struct source_thread *thread, bool on);

    // From any thread: one signal, as soon as possible. The thread may have detached or ended.
    void (*kick)(const struct source_thread *thread);
};

// ULMT_PREEMPT=signal kicks with the first and `timer` ticks with it; `kmod` and `ibs` do the same with the second.
extern HIDDEN const struct source signal_source, module_source;
