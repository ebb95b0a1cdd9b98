// The sanitizers come here while they start, so this file calls nothing and is never instrumented.
#include "preempt/dynamic.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

struct symbols {
    const Elf64_Sym *table;
    const Elf64_Half *versions;
    const Elf64_Verdef *definitions; // of versions
    const char *names;
};

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[];
};

uintptr_t dynamic_value(struct dynamic object, long tag)
{
    for (const Elf64_Dyn *entry = object.entries; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

const void *dynamic_table(struct dynamic object, long tag)
{
    uintptr_t address = dynamic_value(object, tag);
    // The loader adds the base only where it can write to the section. gVisor's vDSO is linked in the kernel's half.
    bool lacks_base = address && (address < object.base || (intptr_t)address < 0);
    return (const void *)(lacks_base ? address + object.base : address);
}

// What follows the prefix, or null if the text starts otherwise.
static const char *after(const char *prefix, const char *text)
{
    while (*prefix && *prefix == *text)
        prefix++, text++;
    return *prefix ? NULL : text;
}

// As for the loader, a symbol without a version serves for any.
static bool has_version(const struct symbols *symbols, unsigned number, const char *version)
{
    const Elf64_Verdef *entry = symbols->definitions;
    if (number <= VER_NDX_GLOBAL || !entry)
        return true;
    while (entry->vd_ndx != number && entry->vd_next)
        entry = (const void *)((const char *)entry + entry->vd_next);
    const Elf64_Verdaux *name = (const void *)((const char *)entry + entry->vd_aux);
    const char *rest = after(symbols->names + name->vda_name, version);
    return rest && !*rest;
}

static bool is_definition(const struct symbols *symbols, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &symbols->table[index];
    const char *rest = symbol->st_shndx == SHN_UNDEF ? NULL : after(symbols->names + symbol->st_name, name);
    unsigned version = symbols->versions ? symbols->versions[index] : VER_NDX_GLOBAL;
    if (rest && *rest == '@')
        return has_version(symbols, version & ~VERSION_IS_HIDDEN, rest + 1);
    return rest && !*rest && !(version & VERSION_IS_HIDDEN);
}

static const Elf64_Sym *find_by_hash(const struct symbols *symbols, const struct gnu_hash *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *next = name; *next && *next != '@'; next++)
        hash = hash * 33 + (unsigned char)*next;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *hashes = buckets + table->bucket_count;
    uint32_t index = table->bucket_count ? buckets[hash % table->bucket_count] : 0;
    for (bool is_last = !index; !is_last; index++) {
        uint32_t stored = hashes[index - table->first_symbol];
        if ((stored | 1) == (hash | 1) && is_definition(symbols, index, name))
            return &symbols->table[index];
        is_last = stored & 1;
    }
    return NULL;
}

static const Elf64_Sym *find(struct dynamic object, const char *name)
{
    struct symbols symbols = {dynamic_table(object, DT_SYMTAB), dynamic_table(object, DT_VERSYM),
                              dynamic_table(object, DT_VERDEF), dynamic_table(object, DT_STRTAB)};
    if (!symbols.table || !symbols.names)
        return NULL;
    const struct gnu_hash *table = dynamic_table(object, DT_GNU_HASH);
    if (table)
        return find_by_hash(&symbols, table, name);
    const uint32_t *old_table = dynamic_table(object, DT_HASH); // its second word counts the symbols
    for (uint32_t index = 1; old_table && index < old_table[1]; index++)
        if (is_definition(&symbols, index, name))
            return &symbols.table[index];
    return NULL;
}

bool dynamic_defines(struct dynamic object, const char *name)
{
    return find(object, name);
}

void *dynamic_function(struct dynamic object, const char *name)
{
    const Elf64_Sym *symbol = find(object, name);
    if (!symbol)
        return NULL;
    uintptr_t address = object.base + symbol->st_value;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : (void *)address;
}

static struct dynamic dynamic_of(const struct link_map *map)
{
    return (struct dynamic){map->l_addr, map->l_ld};
}

const struct link_map *dynamic_earlier_definer(const char *name)
{
    for (const struct link_map *map = _r_debug.r_map; map && map->l_ld != _DYNAMIC; map = map->l_next)
        if (dynamic_defines(dynamic_of(map), name))
            return map;
    return NULL;
}

void *dynamic_later_function(const char *name)
{
    void *function = NULL;
    bool is_past_us = false;
    for (const struct link_map *map = _r_debug.r_map; map && !function; map = map->l_next) {
        function = is_past_us ? dynamic_function(dynamic_of(map), name) : NULL;
        is_past_us |= map->l_ld == _DYNAMIC;
    }
    return function;
}

void *dynamic_next_function(const char *name)
{
    void *function = dynamic_later_function(name);
    if (function)
        return function;
    for (const struct link_map *map = _r_debug.r_map; map && map->l_ld != _DYNAMIC; map = map->l_next) {
        void *earlier = dynamic_function(dynamic_of(map), name);
        function = earlier ? earlier : function;
    }
    return function;
}
