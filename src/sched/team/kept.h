// Kept teams: libgomp's threads, which stay with the thread that has opened them from one region to the next.
#pragma once

#include "sched/team/settings.h"

// Once, when libulmt becomes active. The other threads of each region call `run`.
void kept_start(void (*run)(struct team *team, unsigned number));

// The calling thread's kept team for a region inside its present one, opened if need be. `flags` are those of
// GOMP_parallel. Lowers `*size` if libgomp gives fewer threads.
struct kept_team *kept_take(unsigned *size, unsigned flags, bool is_in_league);
// Starts the other threads, and makes the caller the first. The team's region record is complete.
void kept_enter(struct kept_team *kept, struct team *team);
// After member_finish. Waits for the others.
void kept_leave(struct team *team);

// Between these two the thread is in a target region, whose teams are outermost again and have threads of their own.
void kept_enter_target(void);
void kept_leave_target(void);

// Closes the teams that the calling thread keeps; libgomp keeps their threads. Does nothing inside a region.
void kept_close(void);
// After libgomp has agreed to a pause: ends the threads that the calling one keeps.
void kept_pause(void);
// Leaves the calling thread's teams to libgomp, with their threadprivate data. Does nothing inside a region.
void kept_give_back(void);
