// What an interrupt does once it has reached a safe point.
#pragma once

#include "preempt/preempt.h"

struct context;
struct member;

// Whether the member has a request, a deadline that is due, or more urgent work ready. Any thread may ask.
bool member_wants_interrupt(struct member *member);
// Acts on those. Only the member's own thread calls it, at a safe point; it may return on another thread.
void member_serve_interrupt(struct member *member);
// Its first step: brings the ready list up to date, and takes the notes of the request.
unsigned member_accept_interrupt(struct member *member);

// After how many looks a ready context that needs the member's thread has the running task put out to a spare.
unsigned swap_patience(const struct member *member, const struct context *context);

// Three of struct preempt_hooks.
bool interrupt_is_wanted(void);
bool interrupt_tolerates_tls(void);
void interrupt_at_safe_point(bool in_tls_code);
