// Reading the dynamic symbols of a loaded object in place. Unlike dlsym this takes no lock, so it works on any thread
// while another runs a constructor inside dlopen.
#pragma once

#include "base/compiler.h"

#include <link.h>

struct elf_relocations {
    const Elf64_Rela *entries;
    size_t count;
};

struct elf_object {
    const char *path; // empty for the program
    uintptr_t base;
    bool has_executable_stack;
    const char *strings;
    const Elf64_Sym *symbols;
    const Elf64_Half *versions;
    const Elf64_Verneed *needs;
    const uint32_t *gnu_hash, *old_hash;
    struct elf_relocations data, calls;
};

// False for an object without dynamic symbols.
bool elf_open(struct elf_object *object, const struct dl_phdr_info *info);
// The address that the object itself defines for a name, or null.
void *elf_find(const struct elf_object *object, const char *name);
// Calls `visit` for each import, but weak ones, whose version `is_wanted` accepts. Returns whether there was one.
bool elf_visit_imports(const struct elf_object *object, bool (*is_wanted)(const char *version),
                       void (*visit)(const struct elf_object *, const char *name, const char *version));
