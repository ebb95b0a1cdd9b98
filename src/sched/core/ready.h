// A member's suspended contexts that can go on, or will at a deadline.
#pragma once

#include "base/spinlock.h"
#include "sched/queue/sorted.h"

struct context;
struct member;

struct ready_list {
    OWN_CACHE_LINE struct spinlock lock; // also guards the member's `aside`
    atomic_int count, movable;
    atomic_int top;                 // the urgency of the first; 0 if there is none
    atomic_uint arrivals;           // changes whenever one is added
    _Atomic uint64_t next_deadline; // of the first sleeper; 0 if there is none
    struct sorted contexts;         // in the order in which they should run
    struct sorted sleepers;         // by deadline
    // Of the last context that the member took after it had waited its turn; monitor_looks then, and as it joined.
    uint64_t served_place;
    unsigned served_look, served_ready_look;
};

// Where a context goes among those of its urgency. The last is behind all: it has been put out to a spare.
enum ready_place { READY_FIRST, READY_LAST, READY_BEHIND_COLD, READY_FOR_SPARE };

// A context that is running, and about to be left.
void ready_add(struct context *context, enum ready_place place);
void ready_add_sleeper(struct context *context, uint64_t deadline);
// For the thread that is still on the stack of a context that waits: has it run again, whether woken or not.
void ready_withdraw(struct context *context);
// The same only if it has been woken.
bool ready_take_own(struct context *context);
// Wakes a context and takes it in one go, if it waits on this member, which may run it.
bool ready_take_waiting(struct member *member, struct context *context);
// Wakes the sleepers whose time has come, and returns whether there were any. From any thread.
bool ready_expire(struct member *member);
// A hint.
bool ready_has_sleepers(const struct member *member);
// Ends the sleep that would last longest, as a signal does. One until NEVER stands for a call that SA_RESTART restarts.
void ready_interrupt_sleeper(struct member *member, bool may_restart);
// The earliest deadline of a sleeper that is more urgent than this; 0 if there is none.
uint64_t ready_next_urgent_deadline(struct member *member, int urgency);
// Orders the contexts anew, by the priorities that have been donated to them.
void ready_rank_again(struct member *member);

// The first context that the member may resume, if it goes before a cold task of urgency `cold`. Otherwise null, with
// `*least` raised to the urgency at which a cold task goes first.
struct context *ready_take_next(struct member *member, int cold, int *least);

// The rest need the lock.

// In the order in which they should run; the first after null.
struct context *ready_after(struct member *member, struct context *context);
void ready_take(struct context *context);
// Whether it has been ready for so many looks of the monitor, and is not in a line that moves.
bool ready_is_stranded(const struct context *context, unsigned looks);
