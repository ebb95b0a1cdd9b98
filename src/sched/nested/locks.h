// Some of libc's locks know their owner by the thread: a recursive mutex would let a second strand in, and a write lock
// would report a deadlock. So each host notes which of its strands holds them. Harmless on a thread without a host.
#pragma once

#include "base/compiler.h"

// Before any attempt at a lock that is not OpenMP's.
void strand_prepare_to_lock(void);
void strand_note_lock(const void *lock);
void strand_forget_lock(const void *lock);
// Whether another strand on this thread holds the lock, which must then be treated as busy.
bool lock_is_with_other_strand(const void *lock);
// While it waits for a mutex, a first member that has been moved goes back as soon as its opener's thread is free: the
// opener may have taken the mutex before its first OpenMP call, uncounted. May return on another thread.
void strand_return_to_opener(void);
