// A member with nothing to run spins, then sleeps, as OMP_WAIT_POLICY and GOMP_SPINCOUNT ask.
#pragma once

#include "sched/core/pick.h"

struct wait;

void idle_start(void);
uint64_t idle_spin_allowance(void);
// What is left of an allowance after `spent` more spins. `member` may be null.
uint64_t idle_charge_spins(const struct member *member, uint64_t allowance, uint64_t spent);
// Starts the member's allowance of spinning anew.
void idle_renew_spins(struct member *member);
// Spins before a suspension, until the wait is over (true), or there is other work or no allowance left.
bool idle_spin_for(struct member *member, struct wait *wait);
// Returns when the member has something to run.
struct step idle_until_step(struct member *member);

// These follow a sequentially consistent write of what the member is to find.
void idle_wake(struct member *member);
// Wakes one of the team's sleepers, looking from the member after `first` on.
void idle_wake_one(struct team *team, unsigned first);

// For a spare, which listens for no task: says that it will sleep, looks once more, and then sleeps.
void idle_prepare_to_doze(struct member *member);
void idle_doze(struct member *member, uint64_t deadline);
