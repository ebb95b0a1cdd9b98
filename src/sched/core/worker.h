// A worker is a kernel thread that has called the library.
#pragma once

#include "base/gomp.h"
#include "base/options.h"
#include "base/pool.h"
#include "preempt/preempt.h"
#include "sched/core/context.h"

struct worker {
    struct pool_cache pool;
    struct context *free_contexts; // with stacks
    unsigned free_context_count;
    uint32_t shortening_phase;
    uint64_t next_offer;     // of its processor, by a task that yields
    struct context *leaving; // the context that the switch in progress leaves
    struct recorder *recorder;
    struct target *target;
    struct microthread *borrower;     // that the thread is lent to just now, or null
    struct register_image *registers; // the owner's meanwhile
    unsigned spin_steps;
    struct team *spare_teams;
    struct member *initial;
    struct worker *next_spare;
    bool watches_stacks, is_in_teams, is_helper;
    struct context native;            // the thread's own stack
    OWN_CACHE_LINE atomic_uint sleep; // worker_sleep's word
    atomic_uint order;                // to a thread whose micro-thread has ended

    // For `ulmt status`.
    struct roster_link counted;
    struct member *const *running_member; // its thread's variable,
    const int32_t *holds;                 // and that thread's preempt_holds
    int thread_id;                        // 0 while it has no thread
};

struct process_facts {
    unsigned processors;
    bool has_places;
    bool has_bind_policy;          // OMP_PROC_BIND, which outlasts places that libgomp could not find
    unsigned forks;                // between the process that started libulmt and this one
    void (*refresh_objects)(void); // has the loader bring the rest up to date

    // What the objects that have been loaded so far do.
    atomic_bool needs_kernel_threads; // one calls a function that works only if each member has a kernel thread
    atomic_bool sees_libgomps_teams;  // one can tell what size libgomp takes a team to have
    atomic_bool bypasses_us;          // one that uses OpenMP may have been opened with RTLD_DEEPBIND
    atomic_bool asks_for_ancestors;   // one calls omp_get_ancestor_thread_num
};

extern HIDDEN struct process_facts sched_facts;
extern HIDDEN _Thread_local struct worker *running_worker;

static inline bool places_exist(void)
{
    return sched_facts.has_places;
}

// The calling thread's, made at the first call and given back when the thread exits.
struct worker *this_worker(void);
// The same for a thread that is about to be a member of a team.
struct worker *this_team_worker(void);
// The calling thread is a spare, or a helper for nested teams.
void worker_become_helper(void);

// Until worker_wake, which may have come already, or the deadline. May return for no reason. Returns whether a signal
// of the program's has ended the sleep.
bool worker_sleep(struct worker *worker, uint64_t deadline);
void worker_wake(struct worker *worker);
// For the child of a fork inside a region, which waits for the region's other threads.
_Noreturn void end_stranded_child(void);

// Those that sleep between regions need no processor.
void workers_count_resting(int change);
// Threads outnumber the processors, so spinning would keep one of them from running.
bool workers_are_crowded(void);
void workers_start(void);
// Later stacks are as large as the first thread's may grow now.
void workers_follow_stack_limit(void);
void workers_after_fork(void);

// It is the first member of a team whose opener has been set aside, and runs on a spare.
static inline bool member_is_above_spare(const struct member *member)
{
    return unlikely(member->worker->is_helper) && !member->worker->borrower && member_below(member);
}

// The reasons to leave the fast path that every member has.
static inline unsigned region_attention(void)
{
    return (tracing ? ATTEND_TRACING : 0) | (libgomp.cancellation ? ATTEND_CANCELLATION : 0) |
           (options.shuffle ? ATTEND_SHUFFLE : 0);
}

// Before its thread runs on a stack of ours.
static inline void worker_prepare_for_stacks(struct worker *worker)
{
    if (unlikely(!worker->watches_stacks)) {
        worker->watches_stacks = true;
        preempt_watch_stacks();
    }
}

// Whether the thread, with this member or none, has nothing that could be interrupted.
static inline void worker_note_rest(struct worker *worker, const struct member *member)
{
    preempt_rest(worker->target, !member || (member == worker->initial && !member->context->section));
}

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
