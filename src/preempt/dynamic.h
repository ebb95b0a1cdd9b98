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
// A function that the object defines, as chosen for this CPU; else null. "name@VERSION" asks for other than the
// default.
void *dynamic_function(struct dynamic object, const char *name);
bool dynamic_defines(struct dynamic object, const char *name);
// The first definition in an object that was loaded after ours, or null. It holds no lock: that is safe for what libc
// defines, because the search ends among the objects that came with the program.
void *dynamic_later_function(const char *name);
// The definition that ours hides: that one, or else the last before ours, for when someone calls us all the same.
void *dynamic_next_function(const char *name);
// The object before ours in the lookup order that defines the name, or null.
const struct link_map *dynamic_earlier_definer(const char *name);
