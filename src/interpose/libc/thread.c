// The calls by which a task learns its thread, or keeps something there.
#include "base/fork_gate.h"
#include "interpose/discover.h"
#include "interpose/libc/real.h"
#include "preempt/dynamic.h"
#include "sched/core/binding.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

static void note_query(const void *caller, bool is_for_key)
{
    enum object_kind kind = preempt_caller_kind(caller);
    if (kind == OBJECT_PROGRAM)
        bind_running_task(REFUSAL_THREAD_QUERY);
    else if (kind == OBJECT_FORTRAN && is_for_key) // random_number has a generator for each thread
        bind_running_task(REFUSAL_TLS);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define THREAD_QUERY(type, name, parameters, arguments)                                                                \
    WRAP(type, name, parameters, arguments,                                                                            \
         (note_query(CALLER, strcmp(#name, "pthread_getspecific") == 0), REAL(name) arguments))
// NOLINTEND(bugprone-macro-parentheses)
#include "preempt/thread_queries.def"

// pthread_cleanup_push in C: the thread has a list of these.
WRAPPER void __pthread_register_cancel(__pthread_unwind_buf_t *buffer)
{
    if (IS_WATCHED())
        note_query(CALLER, false);
    REAL(__pthread_register_cancel)(buffer);
}

// Trust is no reason to skip this: compilers keep the address, whatever the program means to do.
WRAPPER int *__errno_location(void)
{
    if (IS_WATCHED() && !object_is_systems(preempt_caller_kind(CALLER)))
        pin_running_context();
    return REAL(__errno_location)();
}

void *__tls_get_addr(void *variable);

// Old compilers call this with a misaligned stack.
NEVER_INLINE __attribute__((force_align_arg_pointer)) static void *watched_tls_address(void *variable,
                                                                                       const void *caller)
{
    if (preempt_caller_is_program(caller))
        bind_running_task(REFUSAL_TLS);
    return REAL(__tls_get_addr)(variable);
}

WRAPPER void *__tls_get_addr(void *variable)
{
    // Whatever runs on the thread's own stack is bound already, and loops there should lose no time.
    const struct fiber *fiber = THREAD_LOCAL_READ(running_fiber);
    if (fiber && fiber->stack.low && IS_WATCHED())
        return watched_tls_address(variable, CALLER);
    return REAL(__tls_get_addr)(variable);
}

WRAPPER int dlclose(void *handle)
{
    discover_keep_runtimes();
    int result = REAL(dlclose)(handle);
    libc_guards_after_dlclose();
    libc_unwind_after_dlclose();
    preempt_objects_changed();
    return result;
}

// A fork handler would come too late for the first OpenMP call: a fork that has begun ignores the handlers that this
// call registers.
WRAPPER pid_t fork(void)
{
    fork_gate_close();
    pid_t child = REAL(fork)();
    (child ? fork_gate_open_in_parent : fork_gate_open_in_child)();
    return child;
}

// AddressSanitizer refuses to start if a library comes before it. We pass every call on to it, so that does no harm.
WRAPPER const char *__asan_default_options(void)
{
    const char *(*next)(void) = dynamic_next_function("__asan_default_options");
    const char *given = next ? next() : "";
    return *given ? given : "verify_asan_link_order=0";
}
