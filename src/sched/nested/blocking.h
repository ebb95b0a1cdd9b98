// For wrappers of calls that block a thread which members of nested teams share. All of it is harmless on any other.
#pragma once

#include "base/compiler.h"

// Whether such members would be stranded if the thread blocked for good. If so, block for at most BLOCKING_SLICE_MS at
// a time, and call blocking_offer_thread before each.
bool blocking_would_strand(void);
enum { BLOCKING_SLICE_MS = 2 };

// The running member cannot go on for now: gives another a turn. It may return on another thread. A mutex that a
// condition wait has released must not count as held.
void blocking_offer_thread(void);

// Whether a call may hold up members of nested teams, with no thread to free them. A brief one does if it is repeated.
bool blocking_needs_watcher(bool is_brief);
void blocking_start_watcher(void);
