// Names for addresses. Outlined functions are local symbols, which dladdr does not see, so we read the files.
#pragma once

#include "base/compiler.h"

#include <limits.h>

// An address in terms that outlast its object.
struct place {
    uintptr_t offset;    // as the file's symbols count; the address itself if there is no file
    char file[PATH_MAX]; // empty for the heap and the stacks
};

// It takes the loader's lock.
void place_of(uintptr_t address, struct place *place);
// The same by the locator, which is safe in a handler but may not know a file that has just been loaded. The result
// lasts, and is NULL if memory has run out.
struct place *place_keep(uintptr_t address);
// A number that all addresses in one file share. Safe in a handler.
uintptr_t file_identity(uintptr_t address);

// These return `buffer`, with clean text (text.h). The second leaves out the distance from the symbol's start.
const char *place_name(const struct place *place, char *buffer, size_t size);
const char *place_function(const struct place *place, char *buffer, size_t size);
// Without its directory, and not clean.
const char *place_file(const struct place *place);
// The C++ runtime's demangler calls malloc. Without it, those three are safe in a handler.
void symbols_stop_demangling(void);

// Of what has no room in a table.
#define OVERFLOW_NAME "(others)"
// As strdup, without malloc. Returns OVERFLOW_NAME if memory has run out.
const char *name_keep(const char *name);
