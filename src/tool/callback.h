// Calling the tool.
//
// A callback comes in the middle of the scheduler's work, and may take a mutex, write a file or use thread-local
// storage. Our wrappers would take that for the task's doing, and bind or suspend it on the spot. So while the tool
// runs, the thread is hidden from them, and takes no interrupt.
#pragma once

#include "tool/tool.h"

enum callback {
#define CALLBACK(name, number, ...) CALLBACK_##name = (number),
#include "tool/callbacks.def"
#undef CALLBACK
    CALLBACK_NUMBERS = 64
};

#define CALLBACK(name, number, answer, ...) typedef void name##_callback(__VA_ARGS__);
#include "tool/callbacks.def"
#undef CALLBACK

extern HIDDEN _Atomic(ompt_function) callbacks[CALLBACK_NUMBERS];
extern HIDDEN struct tool_hooks tool_hooks;

struct hidden_thread {
    void *member;
    struct target *target;
    int error;
    bool was_running_tool;
};

struct hidden_thread thread_hide(void);
void thread_reveal(struct hidden_thread hidden);

// The callback is read again once the thread is counted: callbacks_end sees the count, or we see the callback gone.
#define CALL(name, ...)                                                                                                \
    do {                                                                                                               \
        if (!load_relaxed(&callbacks[CALLBACK_##name]))                                                                \
            break;                                                                                                     \
        struct hidden_thread hidden = thread_hide();                                                                   \
        name##_callback *function = (name##_callback *)atomic_load(&callbacks[CALLBACK_##name]);                       \
        if (function)                                                                                                  \
            function(__VA_ARGS__);                                                                                     \
        thread_reveal(hidden);                                                                                         \
    } while (0)

// ompt_set_callback and ompt_get_callback.
enum ompt_answer callback_set(int number, ompt_function function);
int callback_get(int number, ompt_function *function);
// No callback begins after it. It waits for those under way, unless the caller is in one and may hold the tool's locks.
void callbacks_end(void);
