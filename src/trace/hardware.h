// A thread's hardware counters, where perf events allow them.
#pragma once

#include "trace/memory.h"

enum { HARDWARE_CYCLES, HARDWARE_INSTRUCTIONS, HARDWARE_KINDS };

struct hardware_counter {
    _Atomic uint64_t id; // the kernel's, which starts at 1; 0 while closed
    int file;
    tally earlier; // from the threads that had the recorder before
};

// Counts the calling thread's events in user mode, if the kernel agrees. `type` and `event` are perf's.
void hardware_open(struct hardware_counter *counter, uint32_t type, uint64_t event);
void hardware_close(struct hardware_counter *counter);
// 0 if it has never been open.
uint64_t hardware_read(const struct hardware_counter *counter);
