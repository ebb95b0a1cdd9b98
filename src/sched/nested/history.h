// What the members of earlier regions with a body have needed.
#pragma once

#include "sched/core/team.h"

// In rising order.
enum history {
    NEEDED_NOTHING,
    NEEDED_THREADS,    // to run at the same time, or to run tasks
    NEEDED_OWN_THREADS // which they have touched
};

enum history history_of_body(void (*body)(void *));
// Does nothing for a team of one. The reason is for the statistics; if it is a call, that is under way on this thread.
void history_note(const struct team *team, enum history need, enum move reason);
// For the statistics: why a body has needed threads.
cause_id history_cause(void (*body)(void *));
