// A context on a spare thread. The spare has a member's record, so that its task can create tasks and wait as any other
// does, but it acts in the name of its `principal`: the member that set the context aside, and still counts it so.
#pragma once

#include "sched/core/pick.h"

// Under the lock of the principal's ready list, from which the context has just been taken.
void on_spare_begin(struct member *spare, struct context *context);
// The running context goes back among its principal's ready ones. Returns when it runs again, anywhere.
struct member *on_spare_leave(struct member *spare, enum ready_place place);
// As idle_until_step: the running context once its wait is over, or else the spare's own.
struct step on_spare_next_step(struct member *spare);
// Its base task's body has returned, and the task is about to complete.
void on_spare_end(struct member *spare);
// Whether the running context should make way: a member is free for it, or others need the spare.
bool on_spare_should_leave(struct member *spare);

// For a member that has nothing to do: asks a context that it could run to come off its spare.
void recall_from_spares(struct member *member);
