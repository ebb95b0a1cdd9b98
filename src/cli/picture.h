// A timeline as SVG, with no script and no reference to anything outside it, on standard output.
#pragma once

#include "cli/timeline.h"

// How each form begins, for file_may_be_replaced.
#define SVG_OPENING "<svg xmlns=\"*\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#24292f\">\n<rect "
#define HTML_OPENING "<!DOCTYPE html>\n<html *<title>libulmt timeline</title>\n"

void draw_timeline(const struct timeline *timeline, struct view view, bool in_html);
