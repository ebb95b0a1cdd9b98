/*
 * Interrupting a thread that may be blocked (request and on_signal in src/preempt/interrupt.c; target_try_kick,
 * preempt_blocking_begin and preempt_blocking_end in target.c; thread_is_blocked in activity.c; alarm_set_by, serve,
 * drop_if_resting and alarms_keep_once in alarm.c). The thread makes wrapped calls, raw ones, and raw ones at rest.
 *
 * No signal meets a wrapped call, or a raw one that began before the sender looked. Every request is served in the end:
 * the keeper of alarms tries again, unless the thread rests and so will look for work by itself.
 */
#include "common.inc"

#define FAULT_THREAD_IGNORES_SENDERS 1
#define FAULT_THREAD_IGNORES_SENT_SIGNAL 2
#define FAULT_END_IGNORES_REQUEST 3
#define FAULT_END_READS_REQUEST_BEFORE_OPENING_GATE 4
#define FAULT_SENDER_DOES_NOT_ASK_KERNEL 5
#define FAULT_KEEPER_TRIES_ONLY_ONCE 6
#define FAULT_KEEPER_READS_CALLS_AFTER_ALARMS 7
#define FAULT_KEEPER_LEAVES_OLD_WAKING_TIME 8
#define FAULT_DROPPED_REQUEST_STAYS_PENDING 9
#define FAULT_NO_SECOND_LOOK_AT_REST 10

bool blocking, sent; /* with `senders`, the gate word */
byte senders;
bool is_requested, is_shut, has_missed, is_resting;
bool signal_pending, in_handler, in_call;
byte raw_call; /* the number of the one that the thread is in, or 0 */
bool is_unserved;

bool has_resend;      /* resend_at is not NEVER */
bool has_waking_time; /* nor is the keeper's wakes_at */
bool is_called;       /* its `calls` has changed since it read it */

inline kick()
{
    d_step { assert(!in_call); signal_pending = true }
}

inline target_try_kick()
{
    if
    :: blocking -> is_kicked = true
    :: else ->
        d_step { found_in = raw_call; is_kicked = !raw_call || fault == FAULT_SENDER_DOES_NOT_ASK_KERNEL }
        if
        :: is_kicked ->
            if
            :: d_step { blocking -> senders++ }
            :: d_step { !blocking -> senders++ }
                atomic { assert(!raw_call || raw_call != found_in); kick() }
                sent = true
            fi;
            senders--
        :: else
        fi;
        found_in = 0
    fi
}

/* The kernel delivers a pending signal at any time, and at the latest when a system call returns. */
active proctype handler()
{
end:
    do
    :: atomic { signal_pending -> signal_pending = false; in_handler = true }
        atomic {
            if
            :: is_shut -> has_missed = true
            :: else -> is_unserved = is_unserved && !is_requested; is_requested = false
            fi;
            in_handler = false
        }
    od
}

inline wrapped_call()
{
    is_shut = true;
    blocking = true;
    do
    :: (senders > 0 && fault != FAULT_THREAD_IGNORES_SENDERS) || (sent && fault != FAULT_THREAD_IGNORES_SENT_SIGNAL) ->
        sent = false;
        !signal_pending
    :: else -> break
    od;
    atomic { assert(!signal_pending); in_call = true }
    in_call = false;

    if
    :: fault == FAULT_END_READS_REQUEST_BEFORE_OPENING_GATE -> was_requested = is_requested; blocking = false
    :: else -> blocking = false; was_requested = is_requested && fault != FAULT_END_IGNORES_REQUEST
    fi;
    atomic { has_missed = has_missed || was_requested; was_requested = false }
    is_shut = false; /* target_open */
    if
    :: has_missed -> has_missed = false; kick(); !signal_pending
    :: else
    fi
}

proctype thread() provided (!in_handler)
{
    byte calls;
    bool was_requested;
    do
    :: atomic { calls < 2 -> calls++ }
        if
        :: wrapped_call()
        :: raw_call = calls; raw_call = 0
        :: is_resting = true; raw_call = calls; raw_call = 0; atomic { is_resting = false; is_unserved = false }
        fi
    :: else -> break
    od
}

proctype sender()
{
    bool is_kicked;
    byte found_in;
    d_step { is_unserved = true; is_kicked = is_requested; is_requested = true }
    if
    :: !is_kicked -> target_try_kick()
    :: else
    fi;
    if
    :: !is_kicked -> has_resend = true; is_called = is_called || !has_waking_time /* alarm_set_by */
    :: else
    fi
}

inline drop_if_resting()
{
    if
    :: is_resting ->
        d_step {
            was_requested = is_requested;
            is_requested = is_requested && fault == FAULT_DROPPED_REQUEST_STAYS_PENDING
        }
        if
        :: is_resting || fault == FAULT_NO_SECOND_LOOK_AT_REST -> is_kicked = true
        :: else -> is_requested = is_requested || was_requested
        fi;
        was_requested = false
    :: else
    fi
}

proctype keeper()
{
    bool is_kicked, was_requested, has_deadline;
    byte found_in;
    do
    :: has_waking_time = has_waking_time && fault == FAULT_KEEPER_LEAVES_OLD_WAKING_TIME;
        is_called = false;
        if
        :: atomic { has_resend -> has_resend = false }
            target_try_kick();
            if
            :: !is_kicked -> drop_if_resting()
            :: else
            fi;
            atomic {
                has_resend = has_resend || (!is_kicked && fault != FAULT_KEEPER_TRIES_ONLY_ONCE);
                is_kicked = false
            }
        :: else
        fi;
        has_deadline = has_resend;
        atomic {
            is_called = is_called && fault != FAULT_KEEPER_READS_CALLS_AFTER_ALARMS;
            has_waking_time = has_deadline
        }
end:    atomic { is_called || has_deadline -> has_deadline = false }
    od
}

init
{
    choose_fault();
    atomic { run thread(); run keeper(); run sender(); run sender() }
    timeout;
    assert(!is_unserved)
}
