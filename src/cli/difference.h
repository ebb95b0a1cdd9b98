// Where two runs of `ulmt compare` first differ.
#pragma once

#include "cli/trial.h"

// Lines of output that match are left out of every comparison. Fails on a bad pattern.
void ignore_lines(const char *pattern);
// Returns NULL if they agree.
const char *difference_between(const struct trial *expected, const struct trial *got);
// A sentence on how much of its output the patterns hide, or NULL if there are none.
const char *describe_ignored(const struct trial *trial);
