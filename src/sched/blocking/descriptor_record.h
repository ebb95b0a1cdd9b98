// What descriptors.c and poller.c share.
#pragma once

#include "base/system.h"
#include "sched/blocking/descriptors.h"

#include <fcntl.h>

enum { GONE = -1 };

// Never freed, since events and signal handlers come late.
struct descriptor {
    atomic_int number; // GONE, or else `home`
    int home;          // its place in the table
    bool is_copy;
    atomic_uint users;
    struct list uses;
    struct descriptor *next, *next_unused;

    atomic_bool is_troubled;
    bool is_turn_taken[LINES];
    uint32_t wanted[LINES]; // at least what those in the line want
    struct sorted lines[LINES];
};

// For all records.
extern HIDDEN struct spinlock descriptors_lock;
extern HIDDEN struct descriptor *all_descriptors;

// Under the lock. Arms it again for those who wait.
void poller_rearm(struct descriptor *descriptor);
void poller_pass_turn(struct descriptor_use *use);
// These three are safe in a handler. The first has all who wait for the descriptor woken.
void poller_ring_for(struct descriptor *descriptor);
void poller_forget_numbers(unsigned first, unsigned last);
bool poller_has_number_in(unsigned first, unsigned last);
void poller_after_fork(void);

// Out of the way of programs that count on the lowest free number, and still in the kernel's first table.
enum { LEAST_OWN_NUMBER = 60 };

static inline int copy_descriptor(int number, int least)
{
    return (int)system_call(SYS_fcntl, number, F_DUPFD_CLOEXEC, least, 0);
}

static inline bool number_is_in(int number, unsigned first, unsigned last)
{
    return number >= 0 && (unsigned)number >= first && (unsigned)number <= last;
}

static inline void close_own(int number)
{
    if (number >= 0)
        system_call(SYS_close, number, 0, 0, 0);
}
