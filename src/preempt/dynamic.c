// The sanitizers come here while they start, so this file calls nothing and is never instrumented.
#include "preempt/dynamic.h"

enum { VERSION_IS_HIDDEN = 0x8000 };

struct symbols {
    const Elf64_Sym *table;
    const Elf64_Half *versions;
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
    // The loader adds the base only where it can write to the section.
    return (const void *)(address && address < object.base ? address + object.base : address);
}

static bool is_definition(const struct symbols *symbols, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &symbols->table[index];
    if (symbol->st_shndx == SHN_UNDEF || (symbols->versions && symbols->versions[index] & VERSION_IS_HIDDEN))
        return false;
    for (const char *own = symbols->names + symbol->st_name; *own == *name; own++, name++)
        if (!*own)
            return true;
    return false;
}

static const Elf64_Sym *find_by_hash(const struct symbols *symbols, const struct gnu_hash *table, const char *name)
{
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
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
                              dynamic_table(object, DT_STRTAB)};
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

void *dynamic_next_function(const char *name)
{
    void *last_earlier = NULL; // for when libc comes before us, and someone calls us all the same
    bool is_past_us = false;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        void *function = map->l_ld == _DYNAMIC ? NULL : dynamic_function(dynamic_of(map), name);
        if (function && is_past_us)
            return function;
        last_earlier = function ? function : last_earlier;
        is_past_us |= map->l_ld == _DYNAMIC;
    }
    return last_earlier;
}
