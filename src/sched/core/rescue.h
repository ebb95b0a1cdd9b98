// No context is stranded. What runs on a thread may be waiting, in a way that we cannot see, for a context that is
// suspended there: at a spin lock made of atomics, say. So a context that has long been ready gets a brief slice,
// whatever the priorities.
//
// If a bound task stands in the way, an unbound context gets its slice as a guest, and leaves the moment that it would
// become bound itself. If even that does not help it on, an idle member adopts it.
#pragma once

#include "sched/core/pick.h"

// The member is about to run something of this urgency while it has suspended contexts.
void rescue_watch(struct member *member, int urgency);
void rescue_stop_watching(struct worker *worker);

// A step out of turn is about to be taken.
void rescue_begin_slice(struct member *member, struct context *context);
void rescue_end_slice_now(struct member *member);
static inline void rescue_end_slice(struct member *member)
{
    if (unlikely(member->slice_end))
        rescue_end_slice_now(member);
}

// At a safe point in the running task: gives the context that has waited longest its slice, if one is due.
void rescue_while_running(struct member *member);
struct step rescue_while_idle(struct member *member);
// For a member that is about to idle: a guest that was making progress gets another slice, if nothing else is due.
struct step rescue_go_on(struct member *member);
// An untied context that is ready on a busy member.
struct context *adopt_untied(struct member *member);

// The running guest gives the thread back. These return the member on which it runs again.
struct member *guest_leave(struct member *member);
// It has begun a task on its own stack, and leaves until it is no guest if that task is bound.
struct member *guest_start_task(struct member *member);
// Returns when the running context may take a lock.
void guest_wait_for_leave(bool is_openmp_lock);
