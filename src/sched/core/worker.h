// A worker is a kernel thread that has called the library.
#pragma once

#include "base/pool.h"
#include "sched/core/context.h"

struct worker {
    struct pool_cache pool;
    struct context *free_contexts; // with stacks
    unsigned free_context_count;
    uint32_t shortening_phase;
    uint64_t next_offer; // of its processor, by a task that yields
    uint64_t keeps_heartbeat_until;
    struct context *leaving; // the context that the switch in progress leaves
    struct recorder *recorder;
    struct target *target;
    struct host *host;     // null until it is in a team
    struct host *own_host; // which a helper sets aside for the one that it was started for
    struct team *spare_teams;
    struct member *initial;
    struct worker *next_spare;
    bool has_heartbeat, is_in_teams, is_helper;
    struct context native; // the thread's own stack
};

extern HIDDEN _Thread_local struct worker *running_worker;

// The calling thread's, made at the first call and given back when the thread exits.
struct worker *this_worker(void);
// The same for a thread that is about to be a member of a team.
struct worker *this_team_worker(void);
// The calling thread is a helper for nested teams, until it leaves the host.
void worker_become_helper(struct host *host);
void worker_leave_host(struct worker *worker);
// Threads outnumber the processors, so spinning would keep one of them from running.
bool workers_are_crowded(void);
void workers_start(void);
void workers_after_fork(void);

// Between these two the running task does no work, even if it only spins and is never switched out.
static inline void trace_waiting(struct member *member, enum stop_cause cause)
{
    if (likely(!tracing) || !member)
        return;
    trace_task_stopped(member->worker->recorder, trace_of(member->task), cause);
    trace_idle_begin(member->worker->recorder);
}

static inline void trace_wait_over(void)
{
    struct member *member = unlikely(tracing) ? this_member() : NULL;
    if (member)
        trace_task_resumed(member->worker->recorder, trace_of(member->task));
}

static inline void count_event(const struct member *member, enum counter counter)
{
    if (unlikely(tracing))
        trace_count(member->worker->recorder, counter);
}
