// Another process, seen through /proc. It is never stopped, signalled or written to.
#pragma once

#include "cli/command.h"

struct process {
    int id;
    int live_thread; // whose files in /proc show the memory; the first thread's do not once it has ended
    const char *name;
    int *threads;
    size_t thread_count;
};

extern struct process process;

// Fails, saying why, unless the kernel lets us read its memory.
void process_open(const char *id);
// Such as "12 (app), 13 (sh)"; empty if it has none.
const char *process_children(void);
bool process_read(uintptr_t address, void *into, size_t size);
// A copy of what a pointer of that process leads to; all zero if that is nothing.
#define FETCH(pointer) ((const __typeof__(*(pointer)) *)process_fetch((uintptr_t)(pointer), sizeof *(pointer)))
const void *process_fetch(uintptr_t address, size_t size) __attribute__((returns_nonnull));

struct thread_state {
    enum { THREAD_RUNS, THREAD_IS_IN_CALL, THREAD_IS_STOPPED, THREAD_IS_HALTED, THREAD_IS_UNKNOWN } kind;
    long call;
    uintptr_t first_argument, stack_pointer, program_counter; // unless it runs
};

struct thread_state thread_state(int thread);
// How often it has gone to sleep; -1 if it runs, or could.
long thread_sleeps(int thread);
// What gettid tells the thread, which in a container is not what /proc calls it.
int thread_own_id(int thread);
