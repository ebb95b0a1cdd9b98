// What lies behind the refusals, the bound tasks and the nested teams on kernel threads. trace.h has the recording.
#pragma once

#include "trace/trace.h"

enum { CAUSE_ROWS = 2048, LONGEST_CAUSE = 800 };

struct cause_total {
    enum effect effect;
    enum refusal refusal; // unless it is a nested team's
    const char *key, *text;
    const char *name; // clean (text.h)
    uint64_t count;
};

// Sums the threads' counts, once for all that is written afterwards.
void causes_gather(void);
// By effect, and then the commonest first. Pass NULL for the first.
const struct cause_total *cause_after(const struct cause_total *total);
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define FOR_EACH_CAUSE(name) for (const struct cause_total *name = cause_after(NULL); name; (name) = cause_after(name))
