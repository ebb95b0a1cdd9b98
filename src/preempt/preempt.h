// What the scheduler asks of preemption: interrupt a thread, and tell whether the code on a stack may be left.
//
// An interrupt carries no data. It stays pending, and is tried again, until the thread is at a safe point, which is
// a matter of code alone: no frame of libc, the loader, a runtime or an allocator. What the task itself forbids (it
// is bound, or holds a lock) is for the scheduler's hook to judge.
#pragma once

#include "base/compiler.h"
#include "base/thread_local.h"
#include "preempt/object_rules.h"
#include "trace/trace.h"

#include <sys/types.h>

#define NO_REFUSAL REFUSAL_KINDS

// One per kernel thread that takes part in a team. Never freed, so a late sender is harmless.
struct target;
// The calling thread's; null until it attaches.
extern HIDDEN _Thread_local struct target *preempt_target;

struct preempt_hooks {
    // Runs in the handler wherever the thread is, so it only reads. False ends the interrupt.
    bool (*is_wanted)(void);
    // Runs at a safe point: in the handler, or where a deferred interrupt is taken. It may switch contexts, and may
    // return on another thread. It may be entered again for another context before it returns, and need not return at
    // all. It must not call preempt_caller_refusal, which would meet the signal's frame.
    void (*at_safe_point)(bool in_tls_code);
    // Runs in the handler, with our signal blocked, when the thread stays in code of the program's that has no unwind
    // information. It may call what that code might, but must return on this thread and run no task here.
    void (*in_bare_code)(void);
    // Whether a point that only thread-local storage makes unsafe will do for at_safe_point. It only reads.
    bool (*tolerates_tls)(void);
    // The body of the running task, if only its frames keep an urgent one waiting; else null. It only reads.
    const void *(*outranked_body)(void);
    // An interrupt has been refused twice running, so another thread may do better. It takes no lock.
    void (*pass_on)(void);
    // Starts the thread that keeps alarms (alarm.h). False if it cannot.
    bool (*start_keeper)(void);
    // The running context has left its last hold after preempt_defer.
    void (*holds_ended)(void);
};

// Once, at the first OpenMP call. Starts nothing.
void preempt_start(const struct preempt_hooks *hooks);
// Installs the handler and the source if that has not been done. Cheap thereafter; any thread, never in a handler.
// False if preemption is off.
bool preempt_arm(void);
// Arms, and names the source: "signal", "timer", "kmod", "off" and so on.
const char *preempt_source_name(void);
void preempt_after_fork(void);
// Of vfork, _Fork or a raw system call, which run no fork handlers. It must not run its parent's other tasks.
bool preempt_is_in_unannounced_child(void);
// After objects may have come or gone; cheap if none has, and nothing before the start. Any thread, even inside dlopen.
void preempt_objects_changed(void);

// The calling thread, before or after arming. preempt_detach is called as the thread exits.
struct target *preempt_attach(struct recorder *recorder);
void preempt_detach(struct target *target);
pid_t preempt_thread_id(const struct target *target);

// The signals that it blocks, as the program last set them.
uint64_t preempt_thread_mask(const struct target *target);
// For the thread itself. While it rests, an interrupt that finds it blocked is dropped instead of tried again.
void preempt_rest(struct target *self, bool is_resting);
bool preempt_all_rest(void);
// How many of our signals the calling thread has taken.
unsigned preempt_own_signals(void);
// Before the calling thread runs on a stack of ours: from then on an overflow gets a line.
void preempt_watch_stacks(void);

// Outside a hook, requests and alarms arm preemption if need be, and do nothing if it is off.
// From any thread. The target's hooks run soon after the call; a thread that is blocked is left alone until it runs
// again, and the result is then false.
bool preempt_request(struct target *target);
void preempt_request_from_hook(struct target *target);
// Whether the target is in a wrapped call just now.
bool preempt_is_blocking(const struct target *target);
// Interrupts the calling thread at the deadline, or at an earlier one that is still set.
void preempt_alarm(uint64_t deadline);

// From inside the library: whether the frames of the program's code that called it allow a switch. About 1 µs.
enum refusal preempt_caller_refusal(void);
// Whether a task with this body is bound from its start, by thread-local storage or the link order. Cached, a few ns.
enum refusal preempt_body_refusal(void (*body)(void *));
// For the statistics: what lies behind that refusal. For any other, the body itself.
struct culprit preempt_body_culprit(enum refusal refusal, void (*body)(void *));
// For the statistics: which of our functions was called, and by whom.
struct culprit preempt_caller_culprit(void);
// For the explanation of REFUSAL_TLS: the name of an object that binds all tasks, or null.
const char *preempt_tls_user(void);
// Whether code with this body can never be left, for want of unwind tables.
bool preempt_body_is_opaque(void (*body)(void *));
// Whether a system library has made the call, other than the C++ runtime, which holds nothing while it waits.
bool preempt_caller_is_system(void);
// Whether the code that called the library can go on on another thread. This asks less than a switch at a safe point
// does: it has no way to finish on this one, and is at a call.
bool preempt_caller_can_move(void);
// Whether a signal handler of the program has called the library. It may have interrupted anything, the library too.
bool preempt_caller_is_in_handler(void);
// The call by which the program has entered the library: the top of our outermost frame, and where it returns to. That
// is null if the program's frame is gone, after a tail call, or if the thread has come from libgomp.
struct program_call {
    uintptr_t frame;
    const void *return_address;
};
struct program_call preempt_program_call(void);
// The name of a loaded runtime that checks or scans each thread's stack, or null.
const char *preempt_stack_checker(void);
// Whose code made a call: OBJECT_PROGRAM if unknown or candid, OBJECT_PURE if trusted. Cached, a few ns.
enum object_kind preempt_caller_kind(const void *return_address);

// Whether a question about the thread binds the task, when asked from there.
static inline bool preempt_caller_is_program(const void *return_address)
{
    return preempt_caller_kind(return_address) == OBJECT_PROGRAM;
}

// Calls `body`, and until it returns every walk ends here, whatever lies beyond. If preempt_caller_refusal refuses, the
// caller must therefore forbid switches itself.
HIDDEN void preempt_call_apart(void *data, void (*body)(void *));
extern HIDDEN const char preempt_call_apart_return[];

// For the wrappers of libc, on an attached thread. No signal of ours arrives between the first two. Neither switches:
// an interrupt that had to wait is taken on the return to the program.
void preempt_blocking_begin(void);
void preempt_blocking_end(void);
void preempt_mask_changed(void);
// From any thread. Two signals of one number merge, so if the program sends ours to one of our threads, one of our own
// carries it. False if that is not the case, and the caller must send it.
bool preempt_carry_signal(pthread_t thread, int number);

// Takes a deferred interrupt now, if the caller's frames allow.
void preempt_take_deferred(void);

// The locks and no-preemption sections of the running context, and whether an interrupt waits for their end, share a
// word, so that leaving one is a subtraction and a branch. The scheduler saves the word at a switch.
enum {
    HOLD_LOCK = 1,
    HOLD_LOCKS = (1 << 20) - 1,
    HOLD_SECTION = 1 << 20,
    HOLD_ANY = INT32_MAX,
    HOLD_DEFERRED = INT32_MIN
};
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
