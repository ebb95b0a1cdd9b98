// Leaving the running context for another, and the loop at the base of every pooled context.
#pragma once

#include "sched/core/anchor.h"
#include "sched/core/pick.h"

// Runs the context's first task, and then whatever comes next.
_Noreturn void dispatch(struct member *member);

// A suspension begins, after which others may find the context. It either is called off, or goes on to a step.
void suspension_begin(struct member *member, enum wait_scope scope, bool is_at_safe_point);
void suspension_call_off(struct member *member);
// With no step, waits for one. Returns when the context runs again, on the member that is returned.
struct member *suspension_switch(struct member *member, struct step step, enum stop_cause cause);
// The same for a context that could go on at once.
struct member *suspension_switch_ready(struct member *member, struct step step, enum ready_place place,
                                       enum stop_cause cause);

// For an unbound context at a safe point that keeps polling.
void yield_to_neglected(struct member *member);

// Switches to work more urgent than the running context, if the member may run any. Returns whether it did.
bool step_aside(struct member *member, enum stop_cause cause, bool is_at_safe_point);
