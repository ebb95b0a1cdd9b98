// For wrappers of calls that block the thread. All of it is harmless on a thread that has no task.
#pragma once

#include "base/compiler.h"

// Suspends the running task until the deadline, and frees its thread. Returns false at once if it may not be
// suspended, and must block its thread.
bool blocking_suspend_until(uint64_t deadline);

// Whether other contexts are suspended on this thread, and would be stranded if it blocked for good. If so, block for
// at most BLOCKING_SLICE_MS at a time, and call blocking_offer_thread before each.
bool blocking_would_strand(void);
enum { BLOCKING_SLICE_MS = 2 };

enum blocked_for {
    BLOCKED_FOR_NEWS,    // a condition, a semaphore or input, which a suspended context may need a mutex to give
    BLOCKED_FOR_A_WHILE, // a lock or a sleep
};

// The running task cannot go on for now: gives each context that is ready on this thread a turn, as far as the rules
// allow. Only a member of a nested team may return on another thread. A mutex that a condition wait has released must
// not count as held.
void blocking_offer_thread(enum blocked_for reason);

// Whether a call may hold up members of nested teams, with no thread to free them. A brief one does if it is repeated.
bool blocking_needs_watcher(bool is_brief);
void blocking_start_watcher(void);
