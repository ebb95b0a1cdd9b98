/*
 * The queue of an OpenMP lock (src/sched/task/lock.c). Three tasks take the lock once each. A waiter is of any kind,
 * anew at each suspension. One that may lose its thread, one that lends it to a gang and one that must wait for a claim
 * are held up until every task that is not has finished. All finish, and never two hold the lock.
 */
#include "common.inc"

#define FAULT_ANY_WAITER_STANDS_IN 1
#define FAULT_LENDER_STAYS_QUEUED 2
#define FAULT_LENDER_WAKES_NOBODY 3
#define FAULT_CLAIMANT_WAKES_NOBODY 4
#define FAULT_KIND_IS_NOT_RENEWED 5
#define FAULT_STAND_IN_DOES_NOT_MARK 6

#define TASKS 3
mtype = { FREE, HELD, CONTENDED, SURE, MAY_LOSE_THREAD }; /* the two sure kinds work alike */
mtype word = FREE;
mtype queue[TASKS]; /* 0 for none */
bool is_woken[TASKS];
byte holders, at_work = TASKS;

inline be_held_up()
{
    at_work--;
    atomic { at_work == 0 -> at_work++ }
}

inline wake(task)
{
    queue[task] = 0;
    is_woken[task] = true
}

#define STANDS_IN(task) (queue[task] == SURE || (queue[task] != 0 && fault == FAULT_ANY_WAITER_STANDS_IN))

/* In any order, which covers the queue's. */
inline lock_wake_waiters()
{
    atomic {
        if
        :: STANDS_IN(0) -> wake(0)
        :: STANDS_IN(1) -> wake(1)
        :: STANDS_IN(2) -> wake(2)
        :: else
        fi;
        for (other : 0 .. TASKS - 1) {
            if
            :: queue[other] == MAY_LOSE_THREAD && fault != FAULT_ANY_WAITER_STANDS_IN -> wake(other)
            :: else
            fi
        }
    }
}

inline enlist()
{
    atomic {
        if
        :: kind = SURE
        :: kind = MAY_LOSE_THREAD
        fi;
        if
        :: queue[me] != 0 && fault == FAULT_KIND_IS_NOT_RENEWED
        :: else ->
            if
            :: !is_woken[me] && word != FREE -> word = CONTENDED; queue[me] = kind
            :: else -> wake(me); kind = SURE /* wait_once returns at once */
            fi
        fi
    }
}

inline lend_to_gang()
{
    queue[me] = (fault == FAULT_LENDER_STAYS_QUEUED -> queue[me] : 0); /* lock_leave_queue */
    if
    :: fault != FAULT_LENDER_WAKES_NOBODY -> lock_wake_waiters()
    :: else
    fi;
    be_held_up()
}

/* Each task meets at most two of the events that may or may not happen. */
#define BY_CHANCE atomic { chances > 0 -> chances-- }

inline wait_for_unlock()
{
    is_woken[me] = false;
    do
    :: is_woken[me] -> break
    :: else ->
        if
        :: BY_CHANCE -> lend_to_gang()
        :: enlist();
            if
            :: is_woken[me]
            :: BY_CHANCE /* a suspension may end early */
            :: atomic { kind == MAY_LOSE_THREAD && chances > 0 -> chances-- } be_held_up()
            fi
        fi
    od
}

proctype task(byte me)
{
    mtype state = HELD, kind;
    byte other, chances = 2;
    bool has_waiters;
    do
    ::  if
        :: BY_CHANCE -> /* claim_try has failed */
            if
            :: state == CONTENDED && fault != FAULT_CLAIMANT_WAKES_NOBODY -> lock_wake_waiters()
            :: else
            fi;
            be_held_up()
        :: true
        fi;
        if
        :: atomic { word == FREE -> word = (fault == FAULT_STAND_IN_DOES_NOT_MARK -> HELD : state); holders++ } break
        :: else
        fi;
        wait_for_unlock();
        state = CONTENDED
    od;
    atomic { assert(holders == 1); holders--; has_waiters = word == CONTENDED; word = FREE }
    if
    :: has_waiters -> lock_wake_waiters()
    :: else
    fi;
    at_work--
}

init
{
    choose_fault();
    atomic { run task(0); run task(1); run task(2) }
}
