// What the scheduler asks of preemption: interrupt a thread, and tell whether the code on a stack may be left.
//
// An interrupt carries no data. It stays pending, and is tried again, until the thread is at a safe point, which is
// a matter of code alone: no frame of libc, the loader, a runtime or an allocator. What the task itself forbids (it
// is bound, or holds a lock) is for the scheduler's hook to judge.
#pragma once

#include "base/compiler.h"
#include "base/thread_local.h"
#include "trace/trace.h"

#define NO_REFUSAL REFUSAL_KINDS

// One per kernel thread that takes part in a team. Never freed, so a late sender is harmless.
struct target;

struct preempt_hooks {
    // Runs in the handler wherever the thread is, so it only reads. False ends the interrupt.
    bool (*is_wanted)(void);
    // Runs at a safe point: in the handler, or where a deferred interrupt is taken. It may switch contexts, and may
    // return on another thread. It may be entered again for another context before it returns.
    void (*at_safe_point)(void);
};

// Once, at the first OpenMP call. Starts nothing.
void preempt_start(const struct preempt_hooks *hooks);
// Installs the handler and the source if that has not been done. Cheap thereafter; any thread, never in a handler.
// False if preemption is off.
bool preempt_arm(void);
void preempt_after_fork(void);

// The calling thread, before or after arming. preempt_detach is called as the thread exits.
struct target *preempt_attach(struct recorder *recorder);
void preempt_detach(struct target *target);

// The next three arm preemption if need be, and do nothing if it is off.
// From any thread. The target's hooks run soon after the call; a thread in a blocking call is left alone until it ends.
void preempt_request(struct target *target);
// Interrupts the calling thread at the deadline, or at an earlier one that is still set.
void preempt_alarm(uint64_t deadline);
// While on, interrupts the calling thread about every 10 ms of its running time.
void preempt_heartbeat(bool on);

// From inside the library: whether the frames of the program's code that called it allow a switch. About 1 µs.
enum refusal preempt_caller_refusal(void);
// Whether a task with this body is bound from its start, by thread-local storage or the link order. Cached, a few ns.
enum refusal preempt_body_refusal(void (*body)(void *));
// Takes a deferred interrupt now, if the caller's frames allow.
void preempt_take_deferred(void);

// The locks and no-preemption sections of the running context, and whether an interrupt waits for their end, share a
// word, so that leaving one is a subtraction and a branch. The scheduler saves the word at a switch.
enum { HOLD_LOCK = 1, HOLD_LOCKS = (1 << 20) - 1, HOLD_SECTION = 1 << 20, HOLD_ANY = INT32_MAX, HOLD_DEFERRED = INT32_MIN };
extern HIDDEN _Thread_local int32_t preempt_holds;

ALWAYS_INLINE int32_t preempt_holds_now(void)
{
    return THREAD_LOCAL_READ(preempt_holds);
}

// The handler leaves the word alone while the thread is in the library, so these need not be atomic.
ALWAYS_INLINE void preempt_hold(int32_t unit)
{
    THREAD_LOCAL_WRITE(preempt_holds, preempt_holds_now() + unit);
}

ALWAYS_INLINE void preempt_release(int32_t unit)
{
    int32_t holds = preempt_holds_now();
    // A lock may be released by another task than the one that took it.
    if (likely(holds & (unit == HOLD_LOCK ? HOLD_LOCKS : HOLD_ANY & ~HOLD_LOCKS)))
        holds -= unit;
    THREAD_LOCAL_WRITE(preempt_holds, holds);
    if (unlikely(holds == HOLD_DEFERRED))
        preempt_take_deferred();
}

// For the hook: bring me back at the release of the last hold.
ALWAYS_INLINE void preempt_defer(void)
{
    THREAD_LOCAL_WRITE(preempt_holds, preempt_holds_now() | HOLD_DEFERRED);
}
