// One ELF file, through libelf. The strings that it yields point into the file, which stays mapped.
#include "cli/object.h"

#include "cli/command.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    const char *path;
    Elf *elf;
    size_t size;
    struct object *object;
    GElf_Phdr frame_index; // the segment of .eh_frame_hdr; empty if there is none
};

enum { MOST_VERSIONS = 1 << 15 };

_Noreturn static void reject(const struct file *file)
{
    fail("%s is a truncated or damaged ELF file", file->path);
}

_Noreturn static void reject_script(const char *path)
{
    const char *name = file_name_of(path);
    char *behind_libtool = format_text("%.*s.libs/%s", (int)(name - path), path, name);
    fail("%s is a script: check %s, or run `ulmt run --stats -- %s`, whose summary shows whether libulmt took over",
         path,
         access(behind_libtool, X_OK) == 0 ? format_text("%s, which it starts", behind_libtool)
                                           : "the program that it starts or the module that it imports",
         path);
}

static void reject_foreign(const char *path, int descriptor)
{
    char start[SELFMAG] = "";
    if (pread(descriptor, start, sizeof start, 0) <= 0)
        fail("%s is empty", path);
    if (memcmp(start, "#!", 2) == 0)
        reject_script(path);
    if (memcmp(start, ELFMAG, SELFMAG) != 0)
        fail("%s is not an ELF program or library", path);
}

static struct file open_file(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        fail("cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        fail("%s is not a regular file", path);
    reject_foreign(path, descriptor);
    elf_version(EV_CURRENT);
    struct file file = {path, elf_begin(descriptor, ELF_C_READ_MMAP, NULL), .size = (size_t)status.st_size};
    close(descriptor);
    return file;
}

static bool fits(const struct file *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset;
}

static void read_segments(struct file *file, const GElf_Ehdr *header)
{
    if (!header->e_phnum || !fits(file, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize))
        reject(file);
    for (int i = 0; i < header->e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(file->elf, i, &segment) || !fits(file, segment.p_offset, segment.p_filesz))
            reject(file);
        file->object->has_interpreter |= segment.p_type == PT_INTERP;
        file->object->has_tls_segment |= segment.p_type == PT_TLS;
        if (segment.p_type == PT_GNU_EH_FRAME)
            file->frame_index = segment;
    }
}

// Returns NULL if there is no section of that type.
static Elf_Data *find_section(const struct file *file, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header))
            reject(file);
        if (header->sh_type != type)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        if (!data)
            reject(file);
        return data;
    }
    return NULL;
}

static const char *string_at(const struct file *file, const GElf_Shdr *user, size_t offset)
{
    const char *text = elf_strptr(file->elf, user->sh_link, offset);
    if (!text)
        reject(file);
    return text;
}

static void read_dynamic_section(const struct file *file)
{
    GElf_Shdr header = {0};
    Elf_Data *data = find_section(file, SHT_DYNAMIC, &header);
    if (!data && file->object->has_interpreter)
        fail("%s has no section headers, so its imports cannot be read", file->path);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_NEEDED)
            *APPEND(file->object->needs, file->object->need_count) = string_at(file, &header, entry.d_un.d_val);
        file->object->has_auditor |= entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT;
    }
}

// The names of the versions that the file needs, by index.
static const char **read_needed_versions(const struct file *file)
{
    const char **names = checked(calloc(MOST_VERSIONS, sizeof *names));
    GElf_Shdr header = {0};
    Elf_Data *data = find_section(file, SHT_GNU_verneed, &header);
    GElf_Verneed library = {.vn_next = 1};
    for (size_t at = 0; library.vn_next && at < file->size && gelf_getverneed(data, (int)at, &library);
         at += library.vn_next) {
        GElf_Vernaux version = {.vna_next = 1};
        for (size_t next = at + library.vn_aux;
             version.vna_next && next < file->size && gelf_getvernaux(data, (int)next, &version);
             next += version.vna_next)
            names[version.vna_other % MOST_VERSIONS] = string_at(file, &header, version.vna_name);
    }
    return names;
}

static void note_definition(struct object *object, const char *name)
{
    object->defines_libgomp |= strcmp(name, "GOMP_barrier") == 0 || strcmp(name, "GOMP_parallel") == 0;
    object->defines_malloc |= strcmp(name, "malloc") == 0;
    object->defines_new |= strcmp(name, "_Znwm") == 0;
    object->defines_throw |= strcmp(name, "__cxa_throw") == 0;
    object->defines_libomp |= strcmp(name, "__kmpc_fork_call") == 0;
}

// Null unless the file holds a word there.
static const void *value_of(const struct file *file, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_getscn(file->elf, symbol->st_shndx);
    const Elf_Data *data = gelf_getshdr(section, &header) ? elf_rawdata(section, NULL) : NULL;
    if (!data || !data->d_buf || data->d_size < sizeof(long))
        return NULL;
    uint64_t offset = symbol->st_value - header.sh_addr;
    return offset <= data->d_size - sizeof(long) ? (const char *)data->d_buf + offset : NULL;
}

static void read_dynamic_symbols(const struct file *file)
{
    struct object *object = file->object;
    const char **version_names = read_needed_versions(file);
    GElf_Shdr header = {0};
    Elf_Data *versions = find_section(file, SHT_GNU_versym, &header), *data = find_section(file, SHT_DYNSYM, &header);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        const char *name = string_at(file, &header, symbol.st_name);
        GElf_Versym index = 0;
        gelf_getversym(versions, i, &index);
        const char *version = version_names[index % MOST_VERSIONS];
        if (symbol.st_shndx == SHN_UNDEF) {
            *APPEND(object->imports, object->import_count) = (struct import){name, version ? version : ""};
            continue;
        }
        note_definition(object, name);
        for (const struct stack_checker *checker = stack_checkers; checker->symbol; checker++)
            if (strcmp(name, checker->symbol) == 0 && stack_checker_is_active(checker, value_of(file, &symbol)))
                object->stack_checker = checker->name;
    }
    free(version_names);
}

static void read_relocations(const struct file *file)
{
    GElf_Shdr symbols_header = {0}, header;
    Elf_Data *symbols = find_section(file, SHT_DYNSYM, &symbols_header);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA || !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela entry;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(data, i, &entry) && gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol); i++) {
            const char *name = string_at(file, &symbols_header, symbol.st_name);
            enum tls_use use = relocation_tls_use(GELF_R_TYPE(entry.r_info), name);
            file->object->tls = use > file->object->tls ? use : file->object->tls;
        }
    }
}

static int by_start(const void *wanted, const void *entry)
{
    int64_t goal = *(const int64_t *)wanted;
    int32_t start;
    memcpy(&start, entry, sizeof start);
    return (goal > start) - (goal < start);
}

// As linkers write the index, it has a header and then a sorted entry for each function, which begins with the
// function's distance from the index.
static bool has_unwind_information(const struct file *file, uint64_t function)
{
    enum { HEADER_SIZE = 12, ENTRY_SIZE = 8 };
    const GElf_Phdr *index = &file->frame_index;
    const char *image = elf_rawfile(file->elf, NULL);
    int64_t distance = (int64_t)(function - index->p_vaddr);
    return image && index->p_filesz > HEADER_SIZE &&
           bsearch(&distance, image + index->p_offset + HEADER_SIZE, (index->p_filesz - HEADER_SIZE) / ENTRY_SIZE,
                   ENTRY_SIZE, by_start);
}

// Outlined functions, and a runtime that was linked in statically, show only here.
static void read_local_symbols(const struct file *file)
{
    GElf_Shdr header = {0};
    Elf_Data *data = find_section(file, SHT_SYMTAB, &header);
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = string_at(file, &header, symbol.st_name);
        note_definition(file->object, name);
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && strstr(name, "._omp_fn."))
            file->object->has_body_without_frames |= !has_unwind_information(file, symbol.st_value);
    }
}

struct object object_read(const char *path)
{
    struct object object = {.path = path, .name = clean_copy(basename(path))};
    struct file file = open_file(path);
    file.object = &object;
    GElf_Ehdr header;
    if (!gelf_getehdr(file.elf, &header))
        reject(&file);
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        fail("%s is an ELF file, but neither a program nor a shared library", path);
    object.is_native = header.e_machine == EM_X86_64 && header.e_ident[EI_CLASS] == ELFCLASS64;
    read_segments(&file, &header);
    read_dynamic_section(&file);
    read_dynamic_symbols(&file);
    read_relocations(&file);
    read_local_symbols(&file);
    return object;
}
