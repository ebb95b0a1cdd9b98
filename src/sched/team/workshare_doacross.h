// Loops whose iterations wait for earlier ones: `ordered(n)`.
//
// An iteration of the whole nest has a position, its place in sequential order. A member goes through its iterations
// in that order, so one word per member tells which of them have posted.
#pragma once

#include "sched/core/team.h"

struct doacross_lane {
    OWN_CACHE_LINE _Atomic uint64_t passed; // the member's iterations before this position have posted
};

// One allocation.
struct doacross {
    unsigned depth;           // the loops whose indices make up a position; 0 if positions would overflow
    uint64_t stride;          // positions in one iteration of the outermost loop
    uint64_t grain;           // iterations in an entry of `owners`
    uint64_t *counts;         // of each loop
    _Atomic uint64_t *owners; // one more than the number of the member that took them; unused if static
    struct doacross_lane lanes[];
};

// Null if nothing would ever wait.
struct doacross *doacross_new(const struct loop *loop, unsigned members, unsigned depth, const uint64_t *counts);
void doacross_begin_chunk(struct member *member);
void doacross_finish_chunk(struct member *member);

// These two need a current construct with a doacross.
void doacross_post(struct member *member, const uint64_t *indices);
void doacross_wait(struct member *member, uint64_t outermost_index, uint64_t position);

// A position is built from the outermost index by one of these steps for each level from 1 to depth - 1.
static inline uint64_t doacross_descend(const struct doacross *doacross, uint64_t position, unsigned level,
                                        uint64_t index)
{
    return position * doacross->counts[level] + index;
}
