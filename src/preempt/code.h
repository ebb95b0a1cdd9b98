// What is known of the code at an address: whose it is, and how to step out of it.
#pragma once

#include "preempt/eh_frame.h"
#include "preempt/object_rules.h"

struct code {
    int32_t top_offset; // these three are a frame_rule
    int16_t rbp_offset;
    uint8_t base;
    uint8_t kind : 4; // enum object_kind, but by function in libc
    uint8_t is_trusted : 1;
    uint8_t has_unseen_tls : 1;
    uint8_t is_allocator : 1; // other than libc's
};

// After the options have been read.
void code_start(void);
// Safe in a handler, for an address that this thread runs or will return to.
struct code code_at(uintptr_t address);
// Catches up with the loader, unless that was done within the last millisecond. Not in a handler.
void code_refresh_now_and_then(void);
