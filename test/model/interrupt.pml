/*
 * The handshake between those who interrupt a thread and its blocking calls (preempt_request and on_signal in
 * src/preempt/interrupt.c; target_kick, preempt_blocking_begin and preempt_blocking_end in target.c).
 * No signal meets a blocking call, which it would end early, and every request is served in the end.
 */
#include "common.inc"

#define FAULT_THREAD_IGNORES_SENDERS 1
#define FAULT_THREAD_IGNORES_SENT_SIGNAL 2
#define FAULT_END_IGNORES_REQUEST 3
#define FAULT_END_READS_REQUEST_BEFORE_OPENING_GATE 4

bool blocking, sent; /* with `senders`, the gate word */
byte senders;
bool is_requested, is_shut, has_missed;
bool signal_pending, in_handler, in_call;
byte requests, served;

inline kick()
{
    d_step { assert(!in_call); signal_pending = true }
}

/* The kernel delivers a pending signal at any time, and at the latest when a system call returns. */
active proctype handler()
{
end:
    do
    :: atomic { signal_pending -> signal_pending = false; in_handler = true }
        if
        :: is_shut -> has_missed = true
        :: else -> d_step { served = (is_requested -> requests : served); is_requested = false }
        fi;
        in_handler = false
    od
}

proctype thread() provided (!in_handler)
{
    byte calls;
    bool must_wait, was_requested;
    do
    :: calls < 2 ->
        is_shut = true;
        blocking = true;
        do
        :: d_step {
                must_wait = (senders > 0 && fault != FAULT_THREAD_IGNORES_SENDERS) ||
                            (sent && fault != FAULT_THREAD_IGNORES_SENT_SIGNAL)
            }
            if
            :: must_wait -> sent = false; !signal_pending
            :: else -> break
            fi
        od;
        atomic { assert(!signal_pending); in_call = true }
        in_call = false;

        if
        :: fault == FAULT_END_READS_REQUEST_BEFORE_OPENING_GATE -> was_requested = is_requested; blocking = false
        :: else -> blocking = false; was_requested = is_requested && fault != FAULT_END_IGNORES_REQUEST
        fi;
        has_missed = has_missed || was_requested;
        is_shut = false; /* target_open */
        if
        :: has_missed -> has_missed = false; kick(); !signal_pending
        :: else
        fi;
        calls++
    :: else -> break
    od
}

proctype sender()
{
    bool is_first, is_blocked;
    d_step { requests++; is_first = !is_requested; is_requested = true }
    if
    :: is_first ->
        d_step { senders++; is_blocked = blocking }
        if
        :: !is_blocked -> kick(); sent = true
        :: else
        fi;
        senders--
    :: else
    fi
}

init
{
    choose_fault();
    atomic { run thread(); run sender(); run sender(); run sender() }
    timeout;
    assert(served == requests)
}
