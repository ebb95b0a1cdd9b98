// Where in the program a task or a thread stands, by its stack.
#pragma once

#include "cli/status_process.h"

struct place {
    const char *call;      // the function of libc or the runtime that it is in; null if unknown
    const char *functions; // the program's, from the innermost to the task's own; null if none is known
    bool is_runtimes;      // the stack has frames of libulmt, and none of the program's
    bool has_moved;        // the thread went on while its stack was read, so nothing else is known
};

// Before any name is looked up: only then can libdwfl read a deleted library from memory. If it fails, all places are
// unknown.
void stacks_open(void);
// libulmt calls tasks from this range of its code.
void stacks_set_task_calls(uintptr_t start, uintptr_t end);
struct place place_of_thread(int thread, const struct thread_state *state);
// From a frame that has a frame pointer.
struct place place_of_frame(const void *frame);
struct place place_of_stopped_fiber(const void *stack_pointer);
