// Where two runs of `ulmt compare` first differ.
#pragma once

#include "cli/trial.h"

// Lines of output that match are left out of every comparison. Fails on a bad pattern.
void ignore_lines(const char *pattern);
// Returns NULL if they agree.
const char *difference_between(const struct trial *expected, const struct trial *got);
// Also prints how many lines the patterns hide, if there are patterns.
size_t count_compared_lines(const struct trial *trial);
