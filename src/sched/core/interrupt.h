// What an interrupt does once it has reached a safe point.
#pragma once

#include "preempt/preempt.h"

struct member;

// The hooks' two halves for one member, which must be the running one for the second.
bool member_wants_interrupt(struct member *member);
void member_serve_interrupt(struct member *member);

extern HIDDEN const struct preempt_hooks interrupt_hooks;
