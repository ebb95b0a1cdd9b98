// The colours of a timeline, and the tasks that each stands for: priorities if there are several, else constructs.
// The whole trace decides them, so that a colour means the same in every view.
#pragma once

#include "cli/timeline.h"

enum { MOST_SHADES = 7 };

struct colour {
    const char *fill, *ink; // the second is for text on the first
};

// One colour, and one line of the legend.
struct shade {
    struct colour colour;
    const char *label; // such as "priority 3: ", or ""
    const char *name;  // of the construct that ran longest
    size_t other_names, slices;
    double time;
};

struct legend {
    struct shade shades[MOST_SHADES]; // the most urgent first, and implicit tasks last
    size_t count;
    uint8_t *shade_of; // by series, for those in view
};

struct legend make_legend(const struct timeline *timeline, struct view view);
