// Tasks that wait for descriptors, in one epoll set. Any thread may call the last three functions.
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
    struct blocked *blocked;
    struct sorted_node node;
};

// False if it cannot be waited for here.
bool descriptor_enter(struct descriptor_use *use, int number);
void descriptor_leave(struct descriptor_use *use);
// Of the same file, even if the program has closed the one that it gave. Negative if the file is gone.
int descriptor_number(const struct descriptor_use *use);
// Whether another call has entered it.
bool descriptor_is_shared(const struct descriptor_use *use);

// Until one of them seems ready.
enum wait_end descriptors_wait(struct descriptor_use *uses, size_t count, uint64_t deadline);
// Waiting again or leaving does this too.
void descriptor_pass_turn(struct descriptor_use *use);

bool descriptors_were_used(void);
// Before the program closes or replaces a descriptor.
void descriptor_before_close(int number);
void descriptors_after_fork(void);
