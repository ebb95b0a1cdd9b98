// Reads the dynamic section of a loaded object. Unlike dlsym, this allocates nothing, leaves dlerror alone, and does
// not wait for the loader's lock, which a thread holds for as long as the constructors of a dlopen run.
#pragma once

#include "base/compiler.h"

#include <link.h>

struct dynamic {
    uintptr_t base;
    const Elf64_Dyn *entries; // may be null
};

// Zero if the tag is absent.
uintptr_t dynamic_value(struct dynamic object, long tag);
const void *dynamic_table(struct dynamic object, long tag);
// The default version of a function that the object defines, as chosen for this CPU; else null.
void *dynamic_function(struct dynamic object, const char *name);
bool dynamic_defines(struct dynamic object, const char *name);
// The definition that ours hides, or null. It holds no lock: that is safe for what libc defines, because the search
// ends among the objects that came with the program.
void *dynamic_next_function(const char *name);
// The object before ours in the lookup order that defines the name, or null.
const struct link_map *dynamic_earlier_definer(const char *name);
