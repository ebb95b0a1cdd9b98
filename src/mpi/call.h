#pragma once

#include "mpi/entry.h"

// Makes the call, and suspends the calling task meanwhile if it can be.
word call_make(struct entry *entry, const word given[MOST_WORDS]);
