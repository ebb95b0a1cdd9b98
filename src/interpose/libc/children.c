// Waits for child processes. They have no timeout, so a slice is a look that does not wait, and a sleep.
#include "interpose/libc/slices.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

// A handler may collect the child itself. The real call would be ahead of it, whereas a sleep would not.
static bool program_handles_children(void)
{
    struct sigaction action;
    return sigaction(SIGCHLD, NULL, &action) != 0 || (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN);
}

static bool next_look(struct slices *slices)
{
    return next_slice(slices) && !program_handles_children();
}

static pid_t wait_for_child(pid_t which, int *status, int options, struct rusage *usage)
{
    if (options & WNOHANG)
        return REAL(wait4)(which, status, options, usage);
    for (struct slices slices = {.deadline = NEVER}; next_look(&slices);) {
        pid_t child = REAL(wait4)(which, status, options | WNOHANG, usage);
        if (child)
            return child;
        if (!sleep_through_slice(&slices))
            return libc_fail(EINTR);
    }
    return QUIETLY(REAL(wait4)(which, status, options, usage));
}

static int wait_for_report(idtype_t kind, id_t which, siginfo_t *report, int options)
{
    // A descriptor of a process may itself ask not to wait.
    if (options & WNOHANG || !report || (kind != P_ALL && kind != P_PID && kind != P_PGID))
        return REAL(waitid)(kind, which, report, options);
    for (struct slices slices = {.deadline = NEVER}; next_look(&slices);) {
        int result = REAL(waitid)(kind, which, report, options | WNOHANG);
        if (result || report->si_pid)
            return result;
        if (!sleep_through_slice(&slices))
            return libc_fail(EINTR);
    }
    return QUIETLY(REAL(waitid)(kind, which, report, options));
}

// clang-format off
WRAP(pid_t, wait, (int *status), (status), wait_for_child(WAIT_ANY, status, 0, NULL))
WRAP(pid_t, waitpid, (pid_t which, int *status, int options), (which, status, options),
     wait_for_child(which, status, options, NULL))
WRAP(pid_t, wait3, (int *status, int options, struct rusage *usage), (status, options, usage),
     wait_for_child(WAIT_ANY, status, options, usage))
WRAP(pid_t, wait4, (pid_t which, int *status, int options, struct rusage *usage), (which, status, options, usage),
     wait_for_child(which, status, options, usage))
WRAP(int, waitid, (idtype_t kind, id_t which, siginfo_t *report, int options), (kind, which, report, options),
     wait_for_report(kind, which, report, options))
// clang-format on
