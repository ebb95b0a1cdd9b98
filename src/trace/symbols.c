#include "trace/symbols.h"

#include "base/fork_gate.h"
#include "trace/memory.h"
#include "trace/text.h"
#include "trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char own_program[] = "/proc/self/exe";
static const char *(*locator)(uintptr_t address, uintptr_t *shift);
static bool may_demangle = true;

// A file in memory. Nothing in it is trusted: the loader never looked at its sections.
struct image {
    const char *bytes;
    size_t size;
};

static int note_if_inside(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    struct place *place = argument;
    uintptr_t offset = place->offset - object->dlpi_addr;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) {
            place->offset = offset;
            (void)snprintf(place->file, sizeof place->file, "%s", *object->dlpi_name ? object->dlpi_name : own_program);
            return 1;
        }
    }
    return 0;
}

void place_of(uintptr_t address, struct place *place)
{
    place->offset = address;
    place->file[0] = '\0';
    fork_gate_visit_objects(note_if_inside, place);
}

void symbols_set_locator(const char *(*locate)(uintptr_t address, uintptr_t *shift))
{
    locator = locate;
}

struct place *place_keep(uintptr_t address)
{
    uintptr_t shift = 0;
    const char *path = locator(address, &shift);
    struct place *place = pages_map(sizeof *place);
    if (place)
        place->offset = address - shift;
    if (place && path) {
        path = *path ? path : own_program;
        memcpy(place->file, path, strnlen(path, sizeof place->file - 1));
    }
    return place;
}

uintptr_t file_identity(uintptr_t address)
{
    uintptr_t shift = 0, path = (uintptr_t)locator(address, &shift);
    return path ^ shift;
}

static struct image image_map(const char *path)
{
    long file = system_call(SYS_open, (long)path, O_RDONLY | O_CLOEXEC, 0, 0);
    if (file < 0)
        return (struct image){0};
    long size = system_call(SYS_lseek, file, 0, SEEK_END, 0);
    long bytes = system_call6(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0);
    system_call(SYS_close, file, 0, 0, 0);
    return bytes < 0 ? (struct image){0} : (struct image){(const char *)bytes, (size_t)size};
}

static const void *part_of(struct image image, uint64_t offset, uint64_t size, uint64_t alignment)
{
    bool fits = image.bytes && offset <= image.size && size <= image.size - offset && offset % alignment == 0;
    return fits ? image.bytes + offset : NULL;
}

static const char *search_table(struct image image, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                                uintptr_t *offset)
{
    const Elf64_Sym *symbols = part_of(image, table->sh_offset, table->sh_size, _Alignof(Elf64_Sym));
    const char *names = part_of(image, strings->sh_offset, strings->sh_size, 1);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1])
        return NULL;
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++) {
        int type = ELF64_ST_TYPE(symbol->st_info);
        if ((type == STT_FUNC || type == STT_OBJECT) && *offset - symbol->st_value < symbol->st_size &&
            symbol->st_name < strings->sh_size) {
            *offset -= symbol->st_value;
            return names + symbol->st_name;
        }
    }
    return NULL;
}

// On success, `offset` becomes the distance from the symbol's start.
static const char *search_image(struct image image, uintptr_t *offset)
{
    const Elf64_Ehdr *header = part_of(image, 0, sizeof *header, 1);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    const Elf64_Shdr *sections =
        part_of(image, header->e_shoff, header->e_shnum * sizeof *sections, _Alignof(Elf64_Shdr));
    const char *name = NULL;
    for (unsigned i = 0; sections && !name && i < header->e_shnum; i++) {
        const Elf64_Shdr *table = &sections[i];
        if ((table->sh_type == SHT_SYMTAB || table->sh_type == SHT_DYNSYM) && table->sh_link < header->e_shnum)
            name = search_table(image, table, &sections[table->sh_link], offset);
    }
    return name;
}

// Not found by dlsym, which would wait for ever in a region that a constructor runs inside dlopen.
EXPORTED char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status) __attribute__((weak));

// Returns allocated text, or NULL.
static char *demangle(const char *name)
{
    int status;
    bool is_mangled = strncmp(name, "_Z", 2) == 0;
    return is_mangled && may_demangle && __cxa_demangle ? __cxa_demangle(name, NULL, NULL, &status) : NULL;
}

void symbols_stop_demangling(void)
{
    may_demangle = false;
}

const char *place_file(const struct place *place)
{
    return strcmp(place->file, own_program) == 0 ? program_invocation_short_name : basename(place->file);
}

static const char *describe(const struct place *place, bool is_exact, char *buffer, size_t size)
{
    struct image image = image_map(place->file);
    uintptr_t offset = place->offset;
    const char *symbol = search_image(image, &offset);
    char *readable = symbol ? demangle(symbol) : NULL;
    const char *name = readable ? readable : symbol ? symbol : place_file(place);
    if (offset && (is_exact || !symbol))
        (void)snprintf(buffer, size, "%s%s0x%" PRIxPTR, name, *name ? "+" : "", offset);
    else
        (void)snprintf(buffer, size, "%s", name);
    if (readable)
        free(readable);
    if (image.bytes)
        pages_unmap((void *)image.bytes, image.size);
    return text_clean(buffer);
}

const char *place_name(const struct place *place, char *buffer, size_t size)
{
    return describe(place, true, buffer, size);
}

const char *place_function(const struct place *place, char *buffer, size_t size)
{
    return describe(place, false, buffer, size);
}

const char *name_keep(const char *name)
{
    size_t size = strlen(name) + 1;
    char *copy = pages_map(size);
    return copy ? memcpy(copy, name, size) : OVERFLOW_NAME;
}

const char *symbol_name(const void *address, char *buffer, size_t size)
{
    int saved_errno = errno;
    struct place place;
    place_of((uintptr_t)address, &place);
    place_name(&place, buffer, size);
    errno = saved_errno;
    return buffer;
}
