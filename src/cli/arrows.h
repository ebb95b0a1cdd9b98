// Which dependences a picture shows. More than a few arrows bury the bars.
#pragma once

#include "cli/timeline.h"

enum { MOST_ARROWS = 24 };

struct arrows {
    const struct arrow *drawn[MOST_ARROWS];
    size_t drawn_count, in_view;
};

// All in view if they are few. Else the chain that leads to the last dependent task to start, through each task's last
// predecessor to end, if that is short. Else none.
struct arrows choose_arrows(const struct timeline *timeline, struct view view);
