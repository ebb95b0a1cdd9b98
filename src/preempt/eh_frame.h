// Reads from .eh_frame how to get from a frame to its caller's. It takes no lock and calls nothing, so a handler may
// use it. It knows the rules that compilers write for x86-64, and answers FRAME_UNKNOWN to all others.
#pragma once

#include "base/compiler.h"

// How to find the frame's top, which lies just above its return address.
enum frame_base {
    FRAME_UNKNOWN,
    FRAME_BY_RSP,    // rsp + top_offset
    FRAME_BY_RBP,    // rbp + top_offset
    FRAME_REALIGNED, // stored at rbp + top_offset; the caller's rbp is stored at rbp
};

// Other values of rbp_offset tell where the caller's rbp is stored, from the top.
enum { RBP_UNCHANGED = 0, RBP_LOST = 1, RBP_AT_RBP = 2 };

struct frame_rule {
    int32_t top_offset;
    int16_t rbp_offset;
    uint8_t base; // enum frame_base
};

struct function_range {
    uintptr_t start, end;
};

// `index` is an object's .eh_frame_hdr. The range is left alone if no function holds the address.
struct frame_rule eh_frame_rule(const uint8_t *index, uintptr_t address, struct function_range *range);
