// A task that would block in a call is set aside instead, if it is untied, and a proxy (proxy.h) waits in its place.
#pragma once

#include "sched/core/aside.h"
#include "sched/core/wait.h"

// A few loads, for every wrapped call on any thread. The answer to the next one is no without it.
static inline bool task_may_give_way(void)
{
    const struct member *member = this_member();
    return member && member->task && task_gives_way(member->task) && !member->context->bound_tasks &&
           !member->context->expects_jump && load_relaxed(&member->team->has_asked) && !member->is_forked;
}

// Whether the running task may be set aside in the call that it is making. About 2 µs. All else in this folder needs
// it.
bool task_can_give_way(void);

struct blocked {
    struct wait wait;
    struct context *context;
    atomic_bool is_released;
};

enum wait_end {
    WAIT_RELEASED,
    WAIT_TIMED_OUT,
    WAIT_INTERRUPTED,
    WAIT_REFUSED, // it has not begun, for want of a thread or the kernel's consent
};

// Deadlines are as in struct wait, and also say which of the program's signals end the wait: with 0 none, with NEVER
// those without SA_RESTART, and with any other all.
#define WITHOUT_RESTART (NEVER / 2)

// For the running task, before anyone can release it.
void blocked_prepare(struct blocked *blocked);
// May return on another member.
enum wait_end blocked_wait(struct blocked *blocked, uint64_t deadline);

// The record may be gone from then on. The caller wakes the context that is returned.
struct context *blocked_release(struct blocked *blocked);
// For a proxy.
void blocked_wake(struct context *context);
