// The descriptors that suspended calls use, and the waits for them.
#pragma once

#include "sched/blocking/blocked.h"

// Of those in one of the first two lines, one at a time is woken, the most urgent first. It then has the turn.
enum line { LINE_READERS, LINE_WRITERS, LINE_WATCHERS, LINES };

// One call's part in a descriptor. The caller sets the first two.
struct descriptor_use {
    enum line line;
    uint16_t events; // as for poll
    bool is_in_line, has_turn;
    struct descriptor *descriptor;
    struct link link;
    atomic_int number_in_call;
    _Atomic pid_t blocking_thread;
    struct blocked *blocked;
    struct sorted_node node;
};

// False if it cannot be waited for here.
bool descriptor_enter(struct descriptor_use *use, int number);
void descriptor_leave(struct descriptor_use *use);
// Whether another call has entered it.
bool descriptor_is_shared(const struct descriptor_use *use);

// Around system calls on it, from any thread. The first returns a number of the same file, even if the program has
// closed the one that it gave; negative if the file is gone.
int descriptor_begin_call(struct descriptor_use *use, bool may_block);
void descriptor_end_call(struct descriptor_use *use);
// The same number for a question whose answer is only a hint.
int descriptor_number(const struct descriptor_use *use);

// Until one of them seems ready.
enum wait_end descriptors_wait(struct descriptor_use *uses, size_t count, uint64_t deadline);
// Waiting again or leaving does this too.
void descriptor_pass_turn(struct descriptor_use *use);

// For any thread and any handler, around a call that closes or replaces these descriptors.
void descriptors_before_close(unsigned first, unsigned last);
void descriptors_after_close(unsigned first, unsigned last);
void descriptors_after_fork(void);
