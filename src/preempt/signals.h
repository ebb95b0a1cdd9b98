// We share two signals with the program: the one that interrupts, and SIGSEGV. Our handlers stay installed; what the
// program installs is kept here, reported back to it, and called for each signal that is not ours.
//
// While outputs are wanted, we also cover SIGTERM and SIGINT. There our handler stands only for an action that ends the
// process, or that the kernel would reset to one. Any other is the kernel's to carry out, as without us.
#pragma once

#include "base/compiler.h"

#include <signal.h>

typedef void signal_handler(int number, siginfo_t *info, void *context);

// Moves options.signal to a free real-time signal if it is the default, and the program handles that.
void signals_choose(void);
// `flags` adds to SA_SIGINFO.
void signals_take(int number, signal_handler *handler, int flags);
void signals_cover_endings(void);
void signals_after_fork(void);

// As sigaction, for a signal that we have taken or an action that we cover. False for any other.
bool signals_exchange(int number, const struct sigaction *action, struct sigaction *old);
// In what libc has then reported, replaces our cover by the program's action.
void signals_uncover(int number, struct sigaction *old);
// After the program has sent a signal to that process or group.
void signals_after_kill(pid_t target, int number);
bool signals_program_handles(int number);
// Without a look at the frames: a handler blocks its own signal, unless it has asked not to. Handlers of faults are
// left out, since the library causes none.
bool signals_handler_may_run(const ucontext_t *interrupted, uint64_t usual_mask);
// From our handler: does what the program asked for.
void signals_forward(int number, siginfo_t *info, ucontext_t *context);
// From our handler, on an alternate stack. If the program's handler has not asked for one, the signal comes again on
// the thread's stack when ours returns, and this returns true.
bool signals_leave_alternate_stack(int number, siginfo_t *info);

// A mask that blocks nearly everything does not mean our signal in particular, so the threads of teams leave ours out
// of it. These two go before and after the program changes or reads the calling thread's mask.
void signals_reveal_mask(void);
// Returns whether our signal is still blocked.
bool signals_review_mask(void);
// In place of the first, on a new thread: its creator may have had ours left out.
void signals_inherit_mask(void);

// The kernel's masks are one word.
static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

// No thread may block these: setuid and its kin wait for every thread to take one.
#define SIGNALS_OF_LIBC (signal_bit(__SIGRTMIN) | signal_bit(__SIGRTMIN + 1))

// Returns the calling thread's old mask.
uint64_t signals_change_mask(int how, uint64_t mask);
