// The one decision: may the code on this stack be left where it is?
#pragma once

#include "preempt/preempt.h"

#include <ucontext.h>

// All are for the handler, and take the context that it interrupted.
enum refusal safe_point_refusal(const ucontext_t *interrupted);
// For the statistics: the code that has caused a refusal, unless that is REFUSAL_RUNTIME.
struct culprit safe_point_culprit(const ucontext_t *interrupted, enum refusal refusal);
// After a refusal: the slot of the return address at which a safe point comes, if it may be hooked; else null.
uintptr_t *safe_point_way_out(const ucontext_t *interrupted);
