// What the monitor does about a team that makes no progress although nothing is ready.
#pragma once

#include "sched/core/team.h"

// At each of the monitor's periodic looks. `wants_member`: a context that is ready, or on a spare, waits for one.
void stall_look_at(struct team *team, unsigned size, bool wants_member);
