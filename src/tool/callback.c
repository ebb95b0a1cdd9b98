#include "tool/callback.h"

#include "ctx/registers.h"
#include "preempt/preempt.h"

#include <errno.h>

_Atomic(ompt_function) callbacks[CALLBACK_NUMBERS];
struct tool_hooks tool_hooks;

THREAD_LOCAL bool is_running_tool;

// The threads that are in the tool's code, counted in several places so that they seldom share a line.
enum { COUNTER_BITS = 6 };
static struct {
    OWN_CACHE_LINE atomic_int threads;
} inside[1 << COUNTER_BITS];

static atomic_int *own_counter(void)
{
    return &inside[thread_pointer() * UINT64_C(0x9e3779b97f4a7c15) >> (64 - COUNTER_BITS)].threads;
}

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
    atomic_fetch_add(own_counter(), 1);
    return hidden;
}

NEVER_INLINE void thread_reveal(struct hidden_thread hidden)
{
    atomic_fetch_sub(own_counter(), 1);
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

void callbacks_end(void)
{
    for (size_t number = 0; number < CALLBACK_NUMBERS; number++)
        atomic_store(&callbacks[number], NULL);
    for (size_t index = 0; index < COUNT_OF(inside) && !tool_is_running(); index++)
        for (unsigned round = 0; atomic_load(&inside[index].threads) > 0; round++)
            spinlock_back_off(round);
}

void tool_after_fork(void)
{
    for (size_t index = 0; has_tool && index < COUNT_OF(inside); index++)
        store_relaxed(&inside[index].threads, 0);
}
