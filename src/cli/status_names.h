// The files that a process has loaded, and the names in them. All text that comes from here is clean.
#pragma once

#include "cli/command.h"
#include "cli/readable.h"

#include <elfutils/libdwfl.h>

// Whose file an address lies in. The system's are those of libc, libgomp and the languages' runtimes.
enum owner { OWNER_NOBODY, OWNER_LIBULMT, OWNER_SYSTEM, OWNER_PROGRAM };

extern Dwfl *files;

void names_open(void);
// Null outside all of them.
Dwfl_Module *module_at(uintptr_t address);
enum owner owner_of(uintptr_t address);
// Its address in each copy of libulmt, or 0 in one that lacks it. Returns the number of copies.
size_t find_in_libulmt(const char *symbol, uintptr_t **addresses);

// 0 if no symbol covers the address.
uintptr_t function_start(uintptr_t address);
// As the source has it, or else like "app+0x1a40".
const char *function_name(uintptr_t address);
// The same with a file and a line, if known, after any functions that are inlined there. The list ends with null.
const char *const *place_names(uintptr_t address);
// The next two give null for no answer.
const char *exported_name(uintptr_t address);
const char *variable_name(uintptr_t address);
