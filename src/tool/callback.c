#include "tool/callback.h"

#include "preempt/preempt.h"

#include <errno.h>

_Atomic(ompt_function) callbacks[CALLBACK_NUMBERS];
struct tool_hooks tool_hooks;

THREAD_LOCAL bool is_running_tool;

bool tool_is_running(void)
{
    return THREAD_LOCAL_READ(is_running_tool);
}

// Neither is inlined, since a caller could have kept errno's address from before a switch.
NEVER_INLINE struct hidden_thread thread_hide(void)
{
    struct hidden_thread hidden = {.target = THREAD_LOCAL_READ(preempt_target), .was_running_tool = tool_is_running()};
    if (hidden.target)
        preempt_blocking_begin();
    THREAD_LOCAL_WRITE(preempt_target, NULL);
    THREAD_LOCAL_WRITE(is_running_tool, true);
    hidden.member = tool_hooks.exchange_member(NULL);
    hidden.error = errno;
    return hidden;
}

NEVER_INLINE void thread_reveal(struct hidden_thread hidden)
{
    errno = hidden.error;
    tool_hooks.exchange_member(hidden.member);
    THREAD_LOCAL_WRITE(is_running_tool, hidden.was_running_tool);
    THREAD_LOCAL_WRITE(preempt_target, hidden.target);
    if (hidden.target)
        preempt_blocking_end();
}

enum ompt_answer callback_set(int number, ompt_function function)
{
    static const unsigned char answers[CALLBACK_NUMBERS] = {
#define CALLBACK(name, number, answer, ...) [number] = (answer),
#include "tool/callbacks.def"
#undef CALLBACK
    };
    if (number < 1 || number >= CALLBACK_NUMBERS)
        return SET_ERROR;
    if (!answers[number])
        return SET_NEVER;
    store_release(&callbacks[number], function); // to CALL, with whatever the tool has prepared
    return answers[number];
}

int callback_get(int number, ompt_function *function)
{
    ompt_function found = number > 0 && number < CALLBACK_NUMBERS ? load_relaxed(&callbacks[number]) : NULL;
    if (found)
        *function = found;
    return found != NULL;
}

void callbacks_clear(void)
{
    for (size_t number = 0; number < CALLBACK_NUMBERS; number++)
        atomic_store(&callbacks[number], NULL);
}
