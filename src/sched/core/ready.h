// A member's suspended contexts that can go on, or will at a deadline.
#pragma once

#include "base/list.h"
#include "base/spinlock.h"

struct context;
struct member;

struct ready_list {
    OWN_CACHE_LINE struct spinlock lock;
    atomic_int count, migratable;
    atomic_int top;                 // the urgency of the first; 0 if there is none
    atomic_uint arrivals;           // changes whenever one is added
    atomic_int suspended;           // the member's suspended contexts, ready or not, save one at a barrier
    _Atomic uint64_t next_deadline; // of the first sleeper; 0 if there is none
    struct list contexts;           // in the order in which they should run
    struct list sleepers;           // by deadline
};

// Where a context goes among those of its urgency.
enum ready_place { READY_FIRST, READY_LAST, READY_BEHIND_COLD };

// The member's running context, which is about to be suspended.
void ready_add_running(struct member *member, enum ready_place place);
void ready_add_sleeper(struct member *member, struct context *context, uint64_t deadline);
void ready_remove_sleeper(struct member *member, struct context *context);
// Wakes the sleepers whose time has come, and returns whether there were any. From any thread.
bool ready_expire(struct member *member);
// The earliest deadline of a sleeper that is more urgent than this; 0 if there is none.
uint64_t ready_next_urgent_deadline(struct member *member, int urgency);
// Orders the contexts anew, by what they have been lent.
void ready_rank_again(struct member *member);

// The first context that the member may resume, if it goes before a cold task of urgency `cold`. Otherwise null, with
// `*least` raised to the urgency at which a cold task goes first.
struct context *ready_take_next(struct member *member, int cold, int *least);
// Of those that it may resume, the first of the least urgent.
struct context *ready_take_last(struct member *member);

struct context_rating {
    // Under the lock. Higher is better; 0 rules the context out.
    uint64_t (*rate)(const struct context_rating *rating, struct context *context);
    struct member *taker;
    uint64_t now;
};

// The best of the contexts on `owner`'s list, which then belongs to the taker.
struct context *ready_take_best(struct member *owner, const struct context_rating *rating);
