// What all the wrappers of libc share. They run in every process that has the library, before any constructor, in
// signal handlers and in the children of vfork. On a thread that belongs to no team they only pass the call on.
#pragma once

#include "ctx/fiber.h"
#include "preempt/preempt.h"
#include "preempt/return_hook.h"
#include "sched/core/binding.h"

#define CALLER __builtin_return_address(0)
// Inlined into the library, a wrapper would see the wrong caller.
#define WRAPPER EXPORTED NEVER_INLINE

void *libc_find(_Atomic(void *) *slot, const char *name);
// For stubs.S. Each returns the function that the call goes on to.
void *libc_before_start(_Atomic(void *) *slot, const char *name, const void *caller);
void *libc_before_touch(_Atomic(void *) *slot, const char *name, const void *caller);
void *libc_before_dlopen(_Atomic(void *) *slot, const char *name, const void *caller, const char *file, int flags);
void *libc_before_dlsym(_Atomic(void *) *slot, const char *name, const void *caller, void *handle, const char *symbol);

void *libc_before_sigsetjmp(_Atomic(void *) *slot, const char *name, const void *caller, const void *place,
                            int saves_mask);

// Calls dlsym so that it takes the object that holds `way_back`, a return instruction, for its caller.
HIDDEN void *libc_call_from(void *handle, const char *symbol, void *(*dlsym)(void *, const char *),
                            const void *way_back);

// The function that our wrapper hides.
#define REAL(name) REAL_VERSION(name, "")
#define REAL_VERSION(name, suffix)                                                                                     \
    (__extension__({                                                                                                   \
        static _Atomic(void *) slot_;                                                                                  \
        void *function_ = load_relaxed(&slot_);                                                                        \
        (__typeof__(name) *)(likely(function_) ? function_ : libc_find(&slot_, #name suffix));                         \
    }))

ALWAYS_INLINE bool is_library_code(const char *address)
{
    extern HIDDEN const char __ehdr_start[], _etext[];
    // The last three stand for the program: a body may end in a jump to a wrapper, and its return may be hooked.
    return address >= __ehdr_start && address < _etext && !is_return_from_task((uintptr_t)address) &&
           address != preempt_call_apart_return && !return_hook_holds((uintptr_t)address);
}

// It counts to the end of the task, since no wrapper sees dlopen return.
static inline void note_call_of_loader(const void *caller)
{
    if (this_member() && !is_library_code(caller))
        this_member()->context->has_called_loader = true;
}

// Whether the call comes from a thread of a team, and not from the library itself.
#define IS_WATCHED() (THREAD_LOCAL_READ(preempt_target) && !is_library_code(CALLER))

// Evaluates a blocking call on a thread that the caller may block, and where none of our signals can reach it.
#define QUIETLY(call)                                                                                                  \
    __extension__({                                                                                                    \
        own_thread_before(TOUCH_BLOCKING);                                                                             \
        preempt_blocking_begin();                                                                                      \
        __typeof__(call) result_ = (call);                                                                             \
        preempt_blocking_end();                                                                                        \
        result_;                                                                                                       \
    })

// NOLINTBEGIN(bugprone-macro-parentheses): the lists bring their own
// Defines a wrapper that evaluates the last argument for a watched call.
#define WRAP(type, name, parameters, arguments, ...)                                                                   \
    WRAPPER type name parameters                                                                                       \
    {                                                                                                                  \
        if (!IS_WATCHED())                                                                                             \
            return REAL(name) arguments;                                                                               \
        return __VA_ARGS__;                                                                                            \
    }

// NOLINTEND(bugprone-macro-parentheses)

// The C++ runtime, or libunwind, may have gone with a plugin.
void libc_guards_after_dlclose(void);
void libc_unwind_after_dlclose(void);

// Of the calling thread: compilers would keep errno's address across a switch.
int libc_errno(void);
// Returns -1.
int libc_fail(int error);
