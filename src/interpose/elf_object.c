#include "interpose/elf_object.h"

#include <string.h>

enum { VERSION_INDEX_MASK = 0x7fff };

// The loader relocates these pointers in place, except where the dynamic section is read-only.
static const void *address_in(const struct elf_object *object, const Elf64_Dyn *entry)
{
    uintptr_t value = entry->d_un.d_ptr;
    return (const void *)(value < object->base ? value + object->base : value);
}

static void read_dynamic_section(struct elf_object *object, const Elf64_Dyn *entry)
{
    size_t relative = 0;
    for (; entry->d_tag != DT_NULL; entry++) {
        switch (entry->d_tag) {
            // clang-format off
        case DT_STRTAB: object->strings = address_in(object, entry); break;
        case DT_SYMTAB: object->symbols = address_in(object, entry); break;
        case DT_VERSYM: object->versions = address_in(object, entry); break;
        case DT_VERNEED: object->needs = address_in(object, entry); break;
        case DT_GNU_HASH: object->gnu_hash = address_in(object, entry); break;
        case DT_HASH: object->old_hash = address_in(object, entry); break;
        case DT_RELA: object->data.entries = address_in(object, entry); break;
        case DT_JMPREL: object->calls.entries = address_in(object, entry); break;
        case DT_RELASZ: object->data.count = entry->d_un.d_val / sizeof(Elf64_Rela); break;
        case DT_PLTRELSZ: object->calls.count = entry->d_un.d_val / sizeof(Elf64_Rela); break;
        case DT_RELACOUNT: relative = entry->d_un.d_val; break;
        default: break;
            // clang-format on
        }
    }
    // These come first, name no symbol, and can be a million.
    if (relative && relative <= object->data.count) {
        object->data.entries += relative;
        object->data.count -= relative;
    }
}

bool elf_open(struct elf_object *object, const struct dl_phdr_info *info)
{
    *object = (struct elf_object){.path = info->dlpi_name, .base = info->dlpi_addr};
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
        if (header->p_type == PT_DYNAMIC)
            read_dynamic_section(object, (const Elf64_Dyn *)(object->base + header->p_vaddr));
        else if (header->p_type == PT_GNU_STACK)
            object->has_executable_stack = header->p_flags & PF_X;
    }
    return object->strings && object->symbols;
}

static void *definition_at(const struct elf_object *object, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &object->symbols[index];
    if (symbol->st_shndx == SHN_UNDEF || strcmp(object->strings + symbol->st_name, name) != 0)
        return NULL;
    return (void *)(object->base + symbol->st_value);
}

static void *find_by_gnu_hash(const struct elf_object *object, const char *name)
{
    uint32_t bucket_count = object->gnu_hash[0], first_hashed = object->gnu_hash[1], filter_words = object->gnu_hash[2];
    const uint32_t *buckets = object->gnu_hash + 4 + (size_t)2 * filter_words, *chain = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;

    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t link = chain[index - first_hashed];
        void *address = (link | 1) == (hash | 1) ? definition_at(object, index, name) : NULL;
        if (address || (link & 1))
            return address;
    }
    return NULL;
}

// Objects without a GNU hash table are rare enough for a plain search.
static void *find_by_search(const struct elf_object *object, const char *name)
{
    void *address = NULL;
    for (uint32_t index = 1; index < object->old_hash[1] && !address; index++)
        address = definition_at(object, index, name);
    return address;
}

void *elf_find(const struct elf_object *object, const char *name)
{
    if (object->gnu_hash)
        return find_by_gnu_hash(object, name);
    return object->old_hash ? find_by_search(object, name) : NULL;
}

static const void *linked(const void *entry, uint32_t offset)
{
    return offset ? (const char *)entry + offset : NULL;
}

// The name of the needed version with this index, if it is wanted. Index 0 stands for any.
static const char *wanted_version(const struct elf_object *object, unsigned index, bool (*is_wanted)(const char *))
{
    for (const Elf64_Verneed *file = object->needs; file; file = linked(file, file->vn_next)) {
        for (const Elf64_Vernaux *need = linked(file, file->vn_aux); need; need = linked(need, need->vna_next)) {
            const char *version = object->strings + need->vna_name;
            if ((!index || index == need->vna_other) && is_wanted(version))
                return version;
        }
    }
    return NULL;
}

bool elf_visit_imports(const struct elf_object *object, bool (*is_wanted)(const char *version),
                       void (*visit)(const struct elf_object *, const char *name, const char *version))
{
    if (!object->versions || !wanted_version(object, 0, is_wanted))
        return false;
    bool found = false;
    const struct elf_relocations tables[] = {object->data, object->calls};
    for (const struct elf_relocations *table = tables; table < tables + COUNT_OF(tables); table++) {
        for (size_t i = 0; i < table->count; i++) {
            size_t index = ELF64_R_SYM(table->entries[i].r_info);
            const Elf64_Sym *symbol = &object->symbols[index];
            unsigned number = object->versions[index] & VERSION_INDEX_MASK;
            if (number <= VER_NDX_GLOBAL || symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
                continue;
            const char *version = wanted_version(object, number, is_wanted);
            if (version) {
                visit(object, object->strings + symbol->st_name, version);
                found = true;
            }
        }
    }
    return found;
}
