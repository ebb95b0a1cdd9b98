#include "preempt/alarm.h"

#include "base/futex.h"
#include "base/timing.h"
#include "preempt/code.h"
#include "preempt/target.h"

static struct {
    OWN_CACHE_LINE _Atomic uint64_t wakes_at; // NEVER while it is awake, so that it hears of every alarm
    atomic_uint calls;
    atomic_bool exists, owes_refresh;
} keeper;

// Against alarms_keep_once: it sees what the caller wrote before, or we see when it will wake.
void alarms_wake_keeper(uint64_t due)
{
    if (due >= atomic_load(&keeper.wakes_at))
        return;
    atomic_fetch_add(&keeper.calls, 1);
    futex_wake(&keeper.calls, 1);
}

void alarm_set(struct target *target, uint64_t due)
{
    if (atomic_exchange(&target->own_alarm, due) > due)
        alarms_wake_keeper(due);
}

void alarm_set_by(struct target *target, uint64_t due)
{
    uint64_t known = atomic_load(&target->resend_at);
    while (due < known && !atomic_compare_exchange_weak(&target->resend_at, &known, due))
        continue;
    alarms_wake_keeper(due);
}

void alarms_ask_for_refresh(void)
{
    atomic_store(&keeper.owes_refresh, true);
    alarms_wake_keeper(0);
}

bool alarms_are_kept(void)
{
    return load_relaxed(&keeper.exists);
}

void alarms_set_kept(bool are_kept)
{
    atomic_store(&keeper.exists, are_kept);
}

// Takes an alarm that is due. One that has been set anew meanwhile stays.
static bool take_if_due(_Atomic uint64_t *alarm, uint64_t now)
{
    uint64_t due = atomic_load(alarm);
    return due <= now && atomic_compare_exchange_strong(alarm, &due, NEVER);
}

// A thread that rests may stay blocked for good, and has no use for the signal. The next request must send one anew.
static bool drop_if_resting(struct target *target)
{
    if (!atomic_load(&target->is_resting))
        return false;
    // Against a thread that goes back to work and is then asked: the asker sees no request, or we see it at work.
    bool was_requested = atomic_exchange(&target->is_requested, false);
    if (atomic_load(&target->is_resting))
        return true;
    if (was_requested)
        atomic_store(&target->is_requested, true);
    return false;
}

// Returns when to come back to it.
static uint64_t serve(struct target *target, uint64_t now)
{
    bool is_due = take_if_due(&target->own_alarm, now);
    is_due |= take_if_due(&target->resend_at, now);
    if (is_due && (target_try_kick(target) || drop_if_resting(target))) {
        target->resend_delay = 0;
    } else if (is_due) {
        uint64_t delay = target->resend_delay + target->resend_delay / 4;
        target->resend_delay = earlier_of(delay > FIRST_RESEND ? delay : FIRST_RESEND, LONGEST_RESEND);
        atomic_store(&target->resend_at, now + target->resend_delay);
    }
    return earlier_of(atomic_load(&target->own_alarm), atomic_load(&target->resend_at));
}

void alarms_keep_once(uint64_t (*work)(void))
{
    atomic_store(&keeper.wakes_at, NEVER);
    unsigned calls = atomic_load(&keeper.calls);
    if (atomic_exchange(&keeper.owes_refresh, false))
        code_refresh_now_and_then();
    uint64_t next = NEVER, now = clock_now();
    for (struct target *target = first_target(); target; target = target->next)
        next = earlier_of(next, serve(target, now));
    next = earlier_of(next, work());
    atomic_store(&keeper.wakes_at, next);
    futex_wait(&keeper.calls, calls, next);
}
