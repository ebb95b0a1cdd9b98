#pragma once

#include "sched/core/team.h"

// Among how many a static schedule is divided, and which of them asks. To GCC it is a complex int.
struct share {
    int count, number;
};

// Code at `caller` is about to get an answer from libgomp's own record of the thread. May return on another member.
void identity_disclose_place(const char *called, const void *caller);
// omp_get_thread_num and omp_get_ancestor_thread_num, for every language.
int identity_thread_number(const void *caller);
int identity_ancestor_number(int level, const void *caller);

#define CALLER __builtin_return_address(0)
