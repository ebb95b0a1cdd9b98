// Team records are kept for reuse: by the worker that opened them, and by the process once that worker has gone.
#pragma once

#include "sched/core/worker.h"

// A team with at least `capacity` members, in the state in which a region leaves it.
struct team *team_pool_take(struct worker *worker, unsigned capacity);
void team_pool_put(struct worker *worker, struct team *team);
// The worker's thread is exiting.
void team_pool_release(struct worker *worker);
void team_pool_after_fork(void);
