// The calls by which a task learns its thread, or keeps something there.
#include "base/fork_gate.h"
#include "interpose/libc/real.h"
#include "loader/discover.h"
#include "preempt/dynamic.h"
#include "sched/core/binding.h"
#include "sched/core/claim.h"
#include "sched/spare/spare.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

#define IS_NAMED(name, text) (strcmp(#name, text) == 0)

// NOLINTBEGIN(bugprone-macro-parentheses)
// hwloc and libnuma bind threads on the program's behalf.
#define THREAD_QUERY(type, name, parameters, arguments)                                                                \
    WRAP(type, name, parameters, arguments,                                                                            \
         (IS_NAMED(name, "sched_setaffinity") ? own_thread_before(TOUCH_LASTING) : (void)0,                            \
          note_thread_query(__func__, CALLER, IS_NAMED(name, "pthread_getspecific")), REAL(name) arguments))
// NOLINTEND(bugprone-macro-parentheses)
#include "preempt/thread_queries.def"

// pthread_cleanup_push in C: the thread has a list of these.
WRAPPER void __pthread_register_cancel(__pthread_unwind_buf_t *buffer)
{
    if (IS_WATCHED())
        note_thread_query(__func__, CALLER, false);
    REAL(__pthread_register_cancel)(buffer);
}

WRAPPER int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (unlikely(clock == CLOCK_THREAD_CPUTIME_ID) && IS_WATCHED())
        note_thread_query(__func__, CALLER, false);
    return REAL(clock_gettime)(clock, time);
}

WRAPPER int getrusage(__rusage_who_t who, struct rusage *usage)
{
    if (who == RUSAGE_THREAD && IS_WATCHED())
        note_thread_query(__func__, CALLER, false);
    return REAL(getrusage)(who, usage);
}

// The message goes with the context, since another task may have come between the failed call and this one.
WRAPPER char *dlerror(void)
{
    if (IS_WATCHED())
        own_thread_before(TOUCH_LASTING);
    char *error = REAL(dlerror)();
    const struct member *member = this_member();
    return member && IS_WATCHED() ? context_loader_error(member->context, error) : error;
}

WRAPPER int *__errno_location(void)
{
    int *address = REAL(__errno_location)();
    if (IS_WATCHED())
        fiber_note_errno(address);
    return address;
}

void *__tls_get_addr(void *variable);

// Old compilers call this with a misaligned stack.
NEVER_INLINE __attribute__((force_align_arg_pointer)) static void *watched_tls_address(void *variable,
                                                                                       const void *caller)
{
    if (preempt_caller_is_program(caller))
        bind_running_task_at(REFUSAL_TLS, NULL, caller);
    return REAL(__tls_get_addr)(variable);
}

WRAPPER void *__tls_get_addr(void *variable)
{
    // Loops in a task that is bound already should lose no time. A member on a micro-thread may have to move.
    const struct member *member = this_member();
    if (member && member->task &&
        (!task_has_thread(member) || (member->team->is_micro && !member->has_touched_thread)) && IS_WATCHED())
        return watched_tls_address(variable, CALLER);
    return REAL(__tls_get_addr)(variable);
}

WRAPPER int dlclose(void *handle)
{
    own_thread_before(TOUCH_LASTING);
    discover_keep_runtimes();
    note_call_of_loader(CALLER);
    int result = REAL(dlclose)(handle);
    libc_guards_after_dlclose();
    libc_unwind_after_dlclose();
    preempt_objects_changed();
    return result;
}

__attribute__((used)) void *libc_before_touch(_Atomic(void *) *slot, const char *name, const void *caller)
{
    if (!is_library_code(caller))
        own_thread_before(TOUCH_LASTING);
    void *function = load_relaxed(slot);
    return function ? function : libc_find(slot, name);
}

__attribute__((used)) void *libc_before_start(_Atomic(void *) *slot, const char *name, const void *caller)
{
    spare_shed_lightness();
    return libc_before_touch(slot, name, caller);
}

// The gate closes before any handler of the program's can take a lock that those inside it need.
WRAPPER pid_t fork(void)
{
    spare_shed_lightness();
    own_thread_before(TOUCH_LASTING);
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
