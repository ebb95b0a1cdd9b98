// Records are written only inside dl_iterate_phdr, whose lock keeps out other writers and keeps objects mapped. That is
// not the lock that dlopen holds while constructors run, so a region inside one may refresh from any of its threads.
#include "preempt/object_map.h"

#include "base/fork_gate.h"
#include "base/futex.h"
#include "base/message.h"
#include "base/options.h"
#include "preempt/preempt.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { MOST_OBJECTS = 4096 };

// The answer of _dl_find_object, which the headers that we are built with may lack.
struct found_object {
    unsigned long long flags;
    void *start, *end;
    const struct link_map *map;
    const void *frame_index;
    unsigned long long reserved[7];
};

static _Atomic(int (*)(void *, struct found_object *)) find_object;
static struct object objects[MOST_OBJECTS];
static atomic_size_t object_count;
static unsigned long long known_loads, known_unloads;
static _Atomic(const struct object *) tls_users[TLS_UNSEEN + 1], libc;
static atomic_bool bypasses_wrappers, has_libunwind;
static bool misses_tls_calls;
static _Atomic(const char *) stack_checker;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_OBJECT(name)                                                                                              \
    struct object *name = objects;                                                                                     \
    name < objects + load_acquire(&object_count);                                                                      \
    name++
// NOLINTEND(bugprone-macro-parentheses)

// What `judge` finds in the object's relocations, as bits. The relative ones come first and name no symbol.
static unsigned in_relocations(struct dynamic dynamic, unsigned (*judge)(unsigned type, const char *symbol))
{
    const Elf64_Sym *symbols = dynamic_table(dynamic, DT_SYMTAB);
    const char *names = dynamic_table(dynamic, DT_STRTAB);
    const Elf64_Rela *tables[] = {dynamic_table(dynamic, DT_RELA), dynamic_table(dynamic, DT_JMPREL)};
    size_t firsts[] = {dynamic_value(dynamic, DT_RELACOUNT), 0};
    size_t sizes[] = {dynamic_value(dynamic, DT_RELASZ), dynamic_value(dynamic, DT_PLTRELSZ)};
    unsigned found = 0;
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (size_t i = firsts[t]; i < sizes[t] / sizeof(Elf64_Rela); i++)
            found |=
                judge(ELF64_R_TYPE(tables[t][i].r_info), names + symbols[ELF64_R_SYM(tables[t][i].r_info)].st_name);
    return found;
}

static unsigned judge_tls(unsigned type, const char *symbol)
{
    return relocation_tls_use(type, symbol);
}

static enum tls_use tls_of(struct dynamic dynamic)
{
    _Static_assert(TLS_SEEN == 1 && TLS_UNSEEN == 2, "the uses serve as bits");
    unsigned uses = in_relocations(dynamic, judge_tls);
    return (uses & TLS_UNSEEN) || (uses && misses_tls_calls) ? TLS_UNSEEN : uses;
}

static const Elf64_Phdr *segment(const struct dl_phdr_info *info, unsigned type)
{
    for (unsigned i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == type)
            return &info->dlpi_phdr[i];
    return NULL;
}

static const void *segment_address(const struct dl_phdr_info *info, unsigned type)
{
    const Elf64_Phdr *header = segment(info, type);
    return header ? (const void *)(info->dlpi_addr + header->p_vaddr) : NULL;
}

// A C++ runtime that is linked in defines it too.
static bool replaces_new(struct dynamic dynamic)
{
    return dynamic_defines(dynamic, "_Znwm") && !dynamic_defines(dynamic, "__cxa_throw");
}

// Python itself, as against a program that embeds it and may have thread-local variables of its own. The path by which
// it was started may be a script's.
static bool is_interpreter(struct dynamic executable)
{
    char path[PATH_MAX] = "";
    return dynamic_defines(executable, "PyGILState_Ensure") && readlink("/proc/self/exe", path, sizeof path - 1) > 0 &&
           strncmp(file_name_of(path), "python3", strlen("python3")) == 0;
}

// From its path and its dynamic section. Safe in a handler.
static void classify(struct object *object, bool is_executable, bool has_tls_segment)
{
    object->kind = object_kind_by_name(object->path);
    if (object->dynamic.entries == _DYNAMIC)
        object->kind = OBJECT_OWN;
    else if (is_executable)
        object->kind = is_interpreter(object->dynamic) ? OBJECT_CANDID : OBJECT_PROGRAM;
    object->tls = object->kind == OBJECT_PROGRAM ? tls_of(object->dynamic) : TLS_NONE;
    if (is_executable && object->kind == OBJECT_PROGRAM && has_tls_segment)
        object->tls = TLS_UNSEEN;
    // Which of an object's functions belong to its allocator cannot be told, so all of them count.
    object->is_allocator = object->kind == OBJECT_PROGRAM && (dynamic_defines(object->dynamic, "malloc") ||
                                                              (object->tls && replaces_new(object->dynamic)));
    if (!is_executable && object->is_allocator && dynamic_defines(object->dynamic, "malloc")) {
        object->kind = OBJECT_SYSTEM;
        object->tls = TLS_NONE;
    }
    object->is_trusted =
        !object->is_allocator && (object_is_trusted(object->path, options.trust) ||
                                  (is_executable && object_is_trusted(program_invocation_name, options.trust)));
}

static const char *stack_checker_in(struct dynamic dynamic)
{
    for (const struct stack_checker *checker = stack_checkers; checker->symbol; checker++)
        if (dynamic_defines(dynamic, checker->symbol) &&
            stack_checker_is_active(checker, dynamic_function(dynamic, checker->symbol)))
            return checker->name;
    return NULL;
}

static const struct object *record_at(uintptr_t address)
{
    // The acquire pairs with the release in add_object.
    for (EACH_OBJECT(object))
        if (address < load_acquire(&object->end) && address >= object->start)
            return object;
    return NULL;
}

// Some words of the index of frames, which differ between objects: its head, and its last entry.
static const uint32_t *marking_word(const struct object *object, size_t which)
{
    const uint32_t *words = (const uint32_t *)object->frame_index;
    return which < 2 ? &words[1 + which] : &words[object->index_words - INDEX_MARKS + which];
}

static void note_marks(struct object *object, const Elf64_Phdr *index)
{
    object->index_words =
        index && index->p_memsz / sizeof(uint32_t) > INDEX_MARKS ? index->p_memsz / sizeof(uint32_t) : 0;
    object->frame_index = object->index_words ? object->frame_index : NULL;
    for (size_t which = 0; object->index_words && which < INDEX_MARKS; which++)
        object->marks[which] = *marking_word(object, which);
}

// Whether what lies there now is what was recorded. Safe even if nothing does.
static bool is_as_recorded(const struct object *object)
{
    for (size_t which = 0; object->index_words && which < INDEX_MARKS; which++)
        if (!futex_word_is(marking_word(object, which), object->marks[which]))
            return false;
    return true;
}

// A record outlives its object while a dlclose is under way, when a dlopen fails, and when libc unloads its own. From
// glibc 2.35 the loader answers without a lock, also for objects that have come since the last refresh.
const struct object *object_at(uintptr_t address, struct object *spare)
{
    const struct object *object = record_at(address);
    if (!find_object)
        return object && is_as_recorded(object) ? object : NULL;
    struct found_object found;
    if (find_object((void *)address, &found) != 0)
        return NULL;
    if (object && object->frame_index == found.frame_index)
        return object;
    const struct link_map *map = found.map;
    *spare =
        (struct object){.frame_index = found.frame_index, .path = map->l_name, .dynamic = {map->l_addr, map->l_ld}};
    classify(spare, false, false);
    return spare;
}

const char *object_locate(uintptr_t address, uintptr_t *shift)
{
    struct found_object found;
    if (find_object && find_object((void *)address, &found) == 0) {
        *shift = found.map->l_addr;
        return found.map->l_name;
    }
    for (EACH_OBJECT(object)) {
        uintptr_t end = find_object ? 0 : load_acquire(&object->end);
        bool is_code = address >= object->start && address < end;
        if ((is_code || (end && address >= object->data_start && address < object->data_end)) &&
            is_as_recorded(object)) {
            *shift = object->dynamic.base;
            return object == objects ? "" : object->path;
        }
    }
    return NULL;
}

static struct object *free_record(void)
{
    for (EACH_OBJECT(object))
        if (!object->end)
            return object;
    return object_count < MOST_OBJECTS ? &objects[object_count++] : NULL;
}

static void add_object(const struct dl_phdr_info *info)
{
    struct object *object = free_record();
    if (!object) {
        SAY_ONCE("more than %d objects are loaded; tasks are not preempted inside the others", MOST_OBJECTS);
        return;
    }
    // Only its code: a later object may lie in a gap between the segments of one that the kernel mapped.
    uintptr_t start = UINTPTR_MAX, end = 1; // zero would mark a free record
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
        if (header->p_type == PT_LOAD && (header->p_flags & PF_W)) { // the last has the variables
            object->data_start = info->dlpi_addr + header->p_vaddr;
            object->data_end = object->data_start + header->p_memsz;
        }
        if (header->p_type != PT_LOAD || !(header->p_flags & PF_X))
            continue;
        start = start == UINTPTR_MAX ? info->dlpi_addr + header->p_vaddr : start;
        end = info->dlpi_addr + header->p_vaddr + header->p_memsz;
    }
    object->start = start;
    object->frame_index = segment_address(info, PT_GNU_EH_FRAME);
    note_marks(object, segment(info, PT_GNU_EH_FRAME));
    object->dynamic = (struct dynamic){info->dlpi_addr, segment_address(info, PT_DYNAMIC)};
    object->is_loaded = true;
    bool is_executable = object == objects;
    object->path = is_executable ? (const char *)getauxval(AT_EXECFN) : info->dlpi_name;
    classify(object, is_executable, segment(info, PT_TLS));
    if (!stack_checker)
        stack_checker = stack_checker_in(object->dynamic);
    if (!libc && object->kind == OBJECT_SYSTEM && dynamic_defines(object->dynamic, "gnu_get_libc_version")) {
        libc = object;
        find_object = (int (*)(void *, struct found_object *))dynamic_function(object->dynamic, "_dl_find_object");
    }
    if (dynamic_defines(object->dynamic, "_ULx86_64_step") || dynamic_defines(object->dynamic, "unw_step")) // LLVM's
        has_libunwind = true;
    store_release(&object->end, end);
}

static struct object *record_of(const struct dl_phdr_info *info)
{
    const void *entries = segment_address(info, PT_DYNAMIC);
    for (EACH_OBJECT(object))
        if (object->end && object->dynamic.entries == entries &&
            (object == objects || object->path == info->dlpi_name) && (find_object || is_as_recorded(object)))
            return object;
    return NULL;
}

static int mark_loaded(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct object *object = record_of(info);
    if (object)
        object->is_loaded = true;
    return 0;
}

static int add_if_new(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!record_of(info))
        add_object(info);
    return 0;
}

static void for_each_needed(const struct object *user, void (*visit)(struct object *))
{
    const char *names = dynamic_table(user->dynamic, DT_STRTAB);
    for (const Elf64_Dyn *entry = user->dynamic.entries; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag != DT_NEEDED)
            continue;
        const char *wanted = file_name_of(names + entry->d_un.d_val);
        for (EACH_OBJECT(object))
            if (object->end && strcmp(file_name_of(object->path), wanted) == 0)
                visit(object);
    }
}

static void mark_needed(struct object *object)
{
    object->is_needed = true;
}

static void mark_reached(struct object *object)
{
    if (object->is_reached || !object_is_programs(object->kind))
        return;
    object->is_reached = true;
    for_each_needed(object, mark_reached);
}

// Through pointers, a task can call the executable and whatever was loaded by name, and from there all that those
// need. What only a system library needs is out of its reach.
static void mark_what_tasks_reach(void)
{
    for (EACH_OBJECT(object))
        object->is_needed = object->is_reached = false;
    for (EACH_OBJECT(object))
        if (object->end)
            for_each_needed(object, mark_needed);
    for (EACH_OBJECT(object))
        if (object->end && !object->is_needed)
            mark_reached(object);
}

static const struct object *first_with_tls(enum tls_use use, bool must_be_reached)
{
    for (EACH_OBJECT(object))
        if (object->end && object->tls >= use && !object->is_trusted && (object->is_reached || !must_be_reached))
            return object;
    return NULL;
}

static void find_tls_users(void)
{
    if (first_with_tls(TLS_SEEN, false))
        mark_what_tasks_reach();
    tls_users[TLS_SEEN] = first_with_tls(TLS_SEEN, true);
    tls_users[TLS_UNSEEN] = first_with_tls(TLS_UNSEEN, true);
}

static int refresh_if_changed(struct dl_phdr_info *info, size_t size, void *changed)
{
    (void)size;
    if (info->dlpi_adds == known_loads && info->dlpi_subs == known_unloads)
        return 1;
    known_loads = info->dlpi_adds;
    known_unloads = info->dlpi_subs;
    // Before glibc 2.34 the last two are in libpthread and libdl. No sanitizer defines any of them.
    bypasses_wrappers = dynamic_earlier_definer("gnu_get_libc_version") ||
                        dynamic_earlier_definer("pthread_getconcurrency") || dynamic_earlier_definer("dladdr1");
    misses_tls_calls = dynamic_earlier_definer("__tls_get_addr") != NULL;
    for (EACH_OBJECT(object))
        object->is_loaded = false;
    dl_iterate_phdr(mark_loaded, NULL);
    for (EACH_OBJECT(object))
        if (!object->is_loaded)
            object->end = 0;
    dl_iterate_phdr(add_if_new, NULL);
    find_tls_users();
    (*(void (**)(void))changed)();
    return 1;
}

void object_map_refresh(void (*changed)(void))
{
    fork_gate_visit_objects(refresh_if_changed, (void *)&changed);
}

bool object_map_exists(void)
{
    return load_relaxed(&object_count);
}

bool object_map_may_lag(void)
{
    return !find_object;
}

const struct object *object_with_tls(enum tls_use use)
{
    return tls_users[use];
}

bool objects_bypass_wrappers(void)
{
    return bypasses_wrappers;
}

bool objects_include_libunwind(void)
{
    return has_libunwind;
}

const char *objects_stack_checker(void)
{
    return stack_checker;
}

const struct object *object_libc(void)
{
    return libc;
}
