// Names for addresses. Outlined functions are local symbols, which dladdr does not see, so we read the files.
#pragma once

#include "base/compiler.h"

#include <limits.h>

// An address in terms that outlast its object.
struct place {
    uintptr_t offset;    // as the file's symbols count; the address itself if there is no file
    char file[PATH_MAX]; // empty for the heap and the stacks
};

void place_of(uintptr_t address, struct place *place);
// Returns `buffer`, with clean text (text.h).
const char *place_name(const struct place *place, char *buffer, size_t size);
