#include "cli/status_names.h"

#include "cli/status_process.h"

#include <dwarf.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Dwfl *files;

// The process may be in a container, and its program may have been rebuilt since it started.
static int find_file(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr base, char **opened, Elf **elf)
{
    char program[PATH_MAX] = "", *link = format_text("/proc/%d/exe", process.live_thread);
    bool is_program = readlink(link, program, sizeof program - 1) > 0 && strcmp(program, path) == 0;
    char *own = is_program ? link : format_text("/proc/%d/root%s", process.live_thread, path);
    struct stat status;
    int file = stat(own, &status) == 0 && S_ISREG(status.st_mode) ? open(own, O_RDONLY | O_CLOEXEC) : -1;
    return file >= 0 ? file : dwfl_linux_proc_find_elf(module, data, path, base, opened, elf);
}

void names_open(void)
{
    // Unlike the standard search for debugging information, this one asks no debuginfod server.
    static const Dwfl_Callbacks callbacks = {.find_elf = find_file, .find_debuginfo = dwfl_build_id_find_debuginfo};
    files = checked(dwfl_begin(&callbacks));
    int error = dwfl_linux_proc_report(files, process.live_thread);
    if (error || dwfl_report_end(files, NULL, NULL))
        fail("cannot list the files of process %d: %s", process.id, error > 0 ? strerror(error) : dwfl_errmsg(-1));
}

static const char *file_name(Dwfl_Module *module)
{
    return basename(dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
}

static bool is_library(const char *file, const char *name)
{
    return starts_with(file, name) && (file[strlen(name)] == '.' || file[strlen(name)] == '-');
}

static enum owner owner_of_file(const char *file)
{
    static const char *const system[] = {"libc",      "libpthread", "librt",       "libdl",   "ld",         "libgomp",
                                         "libstdc++", "libgcc_s",   "libgfortran", "libasan", "libulmt-mpi"};
    for (size_t index = 0; index < COUNT_OF(system); index++)
        if (is_library(file, system[index]))
            return OWNER_SYSTEM;
    return is_library(file, "libulmt") ? OWNER_LIBULMT : starts_with(file, "[vdso") ? OWNER_SYSTEM : OWNER_PROGRAM;
}

// libdwfl may answer with the file before a gap.
Dwfl_Module *module_at(uintptr_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(files, address);
    Dwarf_Addr start = 0, end = 0;
    dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
    return address >= start && address < end ? module : NULL;
}

enum owner owner_of(uintptr_t address)
{
    Dwfl_Module *module = module_at(address);
    return module ? owner_of_file(file_name(module)) : OWNER_NOBODY;
}

struct search {
    const char *symbol;
    uintptr_t *addresses;
    size_t count;
};

static int search_module(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start, void *argument)
{
    (void)data, (void)start;
    struct search *search = argument;
    if (owner_of_file(basename(path)) != OWNER_LIBULMT)
        return DWARF_CB_OK;
    uintptr_t *found = APPEND(search->addresses, search->count);
    for (int index = dwfl_module_getsymtab(module) - 1; index > 0 && !*found; index--) {
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, index, &(GElf_Sym){0}, &address, NULL, NULL, NULL);
        if (name && strcmp(name, search->symbol) == 0)
            *found = address;
    }
    return DWARF_CB_OK;
}

size_t find_in_libulmt(const char *symbol, uintptr_t **addresses)
{
    struct search search = {.symbol = symbol};
    dwfl_getmodules(files, search_module, &search, 0);
    *addresses = search.addresses;
    return search.count;
}

struct symbol {
    uintptr_t address;              // that was asked for
    const char *name;               // null if no symbol covers that
    const char *readable, **places; // null until they are needed
    GElf_Off offset;
    bool is_exported;
};

static int by_address(const void *left, const void *right)
{
    uintptr_t a = ((const struct symbol *)left)->address, b = ((const struct symbol *)right)->address;
    return (a > b) - (a < b);
}

// Remembered, since libdwfl goes through the whole table each time, and thousands of tasks wait at one place.
static struct symbol *symbol_in(Dwfl_Module *module, uintptr_t address)
{
    static void *known;
    struct symbol **found = tfind(&(struct symbol){.address = address}, &known, by_address);
    if (found)
        return *found;
    struct symbol *symbol = checked(calloc(1, sizeof *symbol));
    GElf_Sym entry = {0};
    const char *name = module ? dwfl_module_addrinfo(module, address, &symbol->offset, &entry, NULL, NULL, NULL) : NULL;
    symbol->address = address;
    symbol->name = name && symbol->offset < entry.st_size ? checked(strndup(name, strcspn(name, "@"))) : NULL;
    symbol->is_exported = GELF_ST_BIND(entry.st_info) != STB_LOCAL;
    checked(tsearch(symbol, &known, by_address));
    return symbol;
}

// The offset is the one that addr2line takes.
static const char *offset_name(Dwfl_Module *module, uintptr_t address)
{
    Dwarf_Addr bias = 0;
    if (!dwfl_module_getelf(module, &bias))
        dwfl_module_info(module, NULL, &bias, NULL, NULL, NULL, NULL, NULL);
    return clean_copy(format_text("%s+0x%" PRIx64, file_name(module), address - bias));
}

uintptr_t function_start(uintptr_t address)
{
    const struct symbol *symbol = symbol_in(module_at(address), address);
    return symbol->name ? address - symbol->offset : 0;
}

const char *function_name(uintptr_t address)
{
    Dwfl_Module *module = module_at(address);
    if (!module)
        return format_text("0x%" PRIxPTR, address);
    struct symbol *symbol = symbol_in(module, address);
    if (!symbol->readable)
        symbol->readable = symbol->name ? readable_name(symbol->name) : offset_name(module, address);
    return symbol->readable;
}

// The inlined calls under `parent` that hold the address, innermost first. Not by dwarf_getscopes, which misses a
// construct's body: GCC describes that inside its function, whose code does not hold the address.
static bool find_inlined(Dwarf_Die *parent, Dwarf_Addr address, Dwarf_Die **calls, size_t *count)
{
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child)) {
        if (!find_inlined(&child, address, calls, count) && dwarf_haspc(&child, address) <= 0)
            continue;
        if (dwarf_tag(&child) == DW_TAG_inlined_subroutine)
            *APPEND(*calls, *count) = child;
        return true;
    }
    return false;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, attribute, &(Dwarf_Attribute){0}), &number);
    return number;
}

static const char *inlined_name(Dwarf_Die *call)
{
    const char *name = dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &(Dwarf_Attribute){0}));
    name = name ? name : dwarf_diename(call);
    return readable_name(name ? name : "?");
}

static const char *with_line(const char *function, const char *file, int line)
{
    return file ? format_text("%s (%s:%d)", function, clean_copy(basename(file)), line) : function;
}

const char *const *place_names(uintptr_t address)
{
    Dwfl_Module *module = module_at(address);
    struct symbol *symbol = symbol_in(module, address);
    if (symbol->places)
        return symbol->places;
    int line = 0;
    const char *file = dwfl_lineinfo(dwfl_module_getsrc(module, address), NULL, &line, NULL, NULL, NULL);
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = file ? dwfl_module_addrdie(module, address, &bias) : NULL, *calls = NULL;
    Dwarf_Files *sources = NULL;
    size_t count = 0;
    if (unit && dwarf_getsrcfiles(unit, &sources, NULL) == 0)
        find_inlined(unit, address - bias, &calls, &count);
    symbol->places = checked(calloc(count + 2, sizeof *symbol->places));
    for (size_t index = 0; index < count; index++) {
        symbol->places[index] = with_line(inlined_name(&calls[index]), file, line);
        file = dwarf_filesrc(sources, number_of(&calls[index], DW_AT_call_file), NULL, NULL);
        line = (int)number_of(&calls[index], DW_AT_call_line);
    }
    symbol->places[count] = with_line(function_name(address), file, line);
    free(calls);
    return symbol->places;
}

const char *exported_name(uintptr_t address)
{
    const struct symbol *symbol = symbol_in(module_at(address), address);
    if (!symbol->name || !symbol->is_exported)
        return NULL;
    return readable_name(starts_with(symbol->name, "__") ? symbol->name + 2 : symbol->name); // glibc's aliases
}

struct holder {
    uintptr_t address;
    Dwfl_Module *module;
};

// By its segments, since most of a file's zeroed variables lie beyond what /proc shows as its own.
static int find_holder(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start, void *argument)
{
    (void)data, (void)path;
    struct holder *holder = argument;
    Dwarf_Addr bias = 0;
    Elf *elf = start <= holder->address ? dwfl_module_getelf(module, &bias) : NULL;
    GElf_Phdr segment;
    for (int index = 0; elf && gelf_getphdr(elf, index, &segment); index++)
        if (segment.p_type == PT_LOAD && holder->address - bias - segment.p_vaddr < segment.p_memsz)
            holder->module = module;
    return holder->module ? DWARF_CB_ABORT : DWARF_CB_OK;
}

const char *variable_name(uintptr_t address)
{
    struct holder holder = {address, NULL};
    dwfl_getmodules(files, find_holder, &holder, 0);
    if (!holder.module || owner_of_file(file_name(holder.module)) != OWNER_PROGRAM)
        return NULL;
    const struct symbol *symbol = symbol_in(holder.module, address);
    if (!symbol->name)
        return offset_name(holder.module, address);
    return symbol->offset ? format_text("%s+0x%" PRIx64, readable_name(symbol->name), symbol->offset)
                          : readable_name(symbol->name);
}
