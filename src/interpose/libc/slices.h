// A thread that blocks must not strand the members of nested teams that share it: the way out may lead through one of
// them. So while there are any, a wait is cut into slices, and they get the thread in between:
//
//     for (struct slices slices = {.deadline = deadline}; next_slice(&slices);)
//         if (the wait succeeds within slices.length)
//             return its result;
//     return the real call, with what is left of its timeout;
#pragma once

#include "base/clock.h"
#include "interpose/libc/real.h"
#include "sched/nested/blocking.h"

struct slices {
    uint64_t deadline;
    bool has_begun;
    struct timespec length, end; // of this slice; its end is on CLOCK_MONOTONIC
};

// Whether there are such members, and the caller's frames allow them to run.
bool may_offer_thread(void);
// Keeps errno.
bool next_slice(struct slices *slices);
// For a call that has no timeout, and can only be tried. Keeps errno. Returns false if the call must fail with EINTR.
bool sleep_through_slice(const struct slices *slices);

// A null time means NEVER. A time or a clock that the real call will refuse means now, so that it is made at once.
uint64_t deadline_after(const struct timespec *length);
uint64_t deadline_at(clockid_t clock, const struct timespec *time);
uint64_t time_until(uint64_t deadline);
bool timespec_is_valid(const struct timespec *time);

// For slices of a call that SA_RESTART would have restarted: whether the program may be counting on EINTR.
bool program_wants_interruptions(void);
