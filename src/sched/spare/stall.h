// What the monitor does about a team that makes no progress although nothing is ready.
#pragma once

#include "sched/core/team.h"

// At each of the monitor's periodic looks.
void stall_look_at(struct team *team, unsigned size);
