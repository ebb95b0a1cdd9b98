#pragma once

#include "sched/core/team.h"

// Code at `caller` is about to learn which thread runs it. May return on another member.
void identity_disclose(const void *caller);
// The same for an answer that libgomp gives from its own record of the thread.
void identity_disclose_place(const void *caller);
// omp_get_thread_num and omp_get_ancestor_thread_num, for every language.
int identity_thread_number(const void *caller);
int identity_ancestor_number(int level, const void *caller);

#define CALLER __builtin_return_address(0)
