#include "sched/core/roster.h"

struct roster roster;
