#include "sched/blocking/blocked.h"

#include "base/fork_gate.h"
#include "preempt/preempt.h"
#include "sched/task/polling.h"

bool task_can_give_way(void)
{
    // A handler may have come in the middle of a switch, so that question is the first.
    return task_may_give_way() && !preempt_caller_is_in_handler() &&
           aside_refusal(this_member(), AT_CALL, NULL) == NO_REFUSAL && !preempt_is_in_unannounced_child();
}

static bool is_released_or_interrupted(struct wait *wait)
{
    struct blocked *blocked = (struct blocked *)wait;
    return atomic_load(&blocked->is_released) || atomic_load(&blocked->context->is_interrupted);
}

void blocked_prepare(struct blocked *blocked)
{
    blocked->wait = (struct wait){is_released_or_interrupted, .scope = SCOPE_BLOCKED, .cause = STOP_BLOCKED};
    blocked->context = this_member()->context;
    store_relaxed(&blocked->is_released, false);
}

enum wait_end blocked_wait(struct blocked *blocked, uint64_t deadline)
{
    struct member *member = this_member();
    if (keeps_polling(member))
        task_yield_to_neglected(member);
    store_relaxed(&blocked->context->is_interrupted, false);
    blocked->wait.deadline = deadline;
    wait_until(&blocked->wait);
    if (load_relaxed(&blocked->context->is_interrupted))
        return WAIT_INTERRUPTED;
    return atomic_load(&blocked->is_released) ? WAIT_RELEASED : WAIT_TIMED_OUT;
}

struct context *blocked_release(struct blocked *blocked)
{
    struct context *context = blocked->context;
    atomic_store(&blocked->is_released, true); // against wait_once
    return context;
}

// The child of a fork must not find a member's lock taken.
void blocked_wake(struct context *context)
{
    fork_gate_wait_and_enter();
    context_wake(context);
    fork_gate_leave();
}
