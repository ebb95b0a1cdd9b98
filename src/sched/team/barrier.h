// Barriers: a tree of counters, so that no cache line serves more than a few members.
#pragma once

#include "sched/core/team.h"

enum { BARRIER_FAN = 4 };

struct barrier_node {
    OWN_CACHE_LINE _Atomic uint64_t state; // a generation, and the arrivals in it
    atomic_bool has_sleepers;
    _Atomic(struct context *) waiters[BARRIER_FAN];
};

size_t barrier_node_count(unsigned members);

// Waits for every member and every task of the team. Returns true, and early, if the region is cancelled.
// `kind` is what a tool is told.
bool barrier_wait(struct member *member, enum ompt_sync kind);
// The same at the end of a region, where cancellation changes nothing.
void barrier_close(struct member *member);
// `cancel parallel`: discards the tasks that have not started, and releases the members at barriers.
void team_cancel(struct team *team);
