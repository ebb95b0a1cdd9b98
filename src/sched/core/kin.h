// Which tasks wait for which, and the priorities that they lend. Whoever asks keeps the task from ending meanwhile.
#pragma once

#include "sched/core/context.h"

// Whether `waiter` cannot go on before the task is complete, directly or through other waiters.
bool task_is_awaited_by(const struct task *task, bool has_started, const struct task *waiter);
// The context of the nearest task that waits for a task that has not started; null if there is none.
struct context *task_waiting_context(const struct task *task);
// The task's urgency, or a higher one that a waiter lends it.
int task_urgency_with_loans(struct team *team, const struct task *task, bool has_started);

// The same for a context whose topmost task is `top`.
static inline int context_urgency(struct team *team, const struct context *context, const struct task *top)
{
    if (likely(!load_relaxed(&team->loans)))
        return top->urgency;
    int lent = task_urgency_with_loans(team, context->base, true);
    return lent > top->urgency ? lent : top->urgency;
}
