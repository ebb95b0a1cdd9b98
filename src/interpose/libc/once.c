// pthread_once and call_once, which are locks while their callbacks run.
#include "interpose/libc/locks.h"

#include <threads.h>

static void do_nothing(void)
{
}

// What a flag holds is glibc's own affair, so it is compared with one that we have seen to its end.
static bool is_done(void *once)
{
    static _Atomic pthread_once_t done;
    if (unlikely(!load_relaxed(&done))) {
        pthread_once_t sample = PTHREAD_ONCE_INIT;
        REAL(pthread_once)(&sample, do_nothing);
        store_relaxed(&done, sample);
    }
    return load_acquire((_Atomic pthread_once_t *)once) == load_relaxed(&done);
}

// In glibc C11's flag is POSIX's.
static int run_once(void *once, void (*callback)(void), const void *caller)
{
    if (likely(is_done(once)))
        return REAL(pthread_once)(once, callback); // ThreadSanitizer must see it
    bool has_hold = once_prepare(caller);
    int result = REAL(pthread_once)(once, callback);
    if (has_hold)
        preempt_release(HOLD_LOCK);
    claim_release_running();
    return result;
}

// clang-format off
WRAP(int, pthread_once, (pthread_once_t *once, void (*callback)(void)), (once, callback),
     run_once(once, callback, CALLER))
// clang-format on

WRAPPER void call_once(once_flag *once, void (*callback)(void))
{
    if (IS_WATCHED())
        run_once(once, callback, CALLER);
    else
        REAL(call_once)(once, callback);
}
