/*
 * How a member sleeps (strand_park, park_in_place and sleep_for_strand in src/sched/nested/switch.c; strand_wake,
 * host_settle_parked and host_alert in queue.c). Its strand parks, and its thread then sleeps on a futex.
 * The member sees the news of all three wakers, and its strand is never queued twice.
 */
#include "common.inc"

#define FAULT_PARKS_WITHOUT_COMPARING 1
#define FAULT_NO_LOOK_BEFORE_SLEEP 2
#define FAULT_WAKER_READS_MOOD_FIRST 3

#define WAKERS 3

mtype = { ACTIVE, PARKED, WOKEN };
mtype state = ACTIVE;
bool lock, is_asleep, in_futex;
byte ready, news;

inline unpark()
{
    atomic { ready++; assert(ready == 1) }
}

proctype member()
{
    bool has_parked;
    do
    :: news == WAKERS -> break
    :: else ->
        take(lock);
        atomic {
            has_parked = state == ACTIVE || fault == FAULT_PARKS_WITHOUT_COMPARING;
            state = (has_parked -> PARKED : state)
        }
        if
        :: !has_parked -> unpark()
        :: else
        fi;
        lock = false;
        do
        :: ready > 0 -> take(lock); ready--; lock = false; break
        :: else ->
            is_asleep = true;
            if
            :: ready > 0 && fault != FAULT_NO_LOOK_BEFORE_SLEEP
            :: else -> in_futex = is_asleep; !in_futex
            fi;
            is_asleep = false
        od;
        state = ACTIVE
    od
}

proctype waker()
{
    bool was_parked, slept;
    news++;
    atomic { was_parked = state == PARKED; state = WOKEN }
    if
    :: was_parked ->
        slept = is_asleep;
        take(lock);
        unpark();
        lock = false;
        atomic { slept = (fault == FAULT_WAKER_READS_MOOD_FIRST -> slept : is_asleep); is_asleep = is_asleep && !slept }
        in_futex = in_futex && !slept
    :: else
    fi
}

init
{
    choose_fault();
    atomic { run member(); run waker(); run waker(); run waker() }
}
