#include "interpose/objects.h"

#include "ctx/fiber.h"
#include "interpose/elf_object.h"
#include "interpose/exports.h"
#include "preempt/preempt.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// The loader's counts of objects added and removed, as of the last complete look. Looking twice does no harm, so
// threads that find them out of date need no lock.
static _Atomic unsigned long long seen_adds, seen_removals;

static atomic_bool uses_openmp;
static atomic_bool unknown_is_claimed, unknown_is_ready;
static struct unknown_import unknown;
static _Atomic(void *) exception_globals;

struct look {
    unsigned long long adds, removals;
    size_t objects, to_skip;
    void *exception_globals;
};

static const char *file_name(const struct elf_object *object)
{
    const char *slash = strrchr(object->path, '/');
    if (slash)
        return slash + 1;
    return object->path[0] ? object->path : program_invocation_short_name;
}

static void check_import(const struct elf_object *object, const char *name, const char *version)
{
    if (export_classify(name, version) != CLASS_UNKNOWN || atomic_exchange(&unknown_is_claimed, true))
        return;
    snprintf(unknown.name, sizeof unknown.name, "%s", name);
    snprintf(unknown.version, sizeof unknown.version, "%s", version);
    snprintf(unknown.importer, sizeof unknown.importer, "%s", file_name(object));
    store_release(&unknown_is_ready, true); // pairs with objects_unknown_import
}

static bool is_runtime(const struct elf_object *object)
{
    return elf_find(object, "omp_get_thread_num") && !elf_find(object, "ulmt_interposer");
}

// Tells any copy of libulmt from a runtime.
EXPORTED const char ulmt_interposer[] = ULMT_VERSION;

static int examine(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct look *look = argument;
    if (info->dlpi_adds != look->adds || info->dlpi_subs != look->removals)
        look->to_skip = 0;
    bool is_new = look->to_skip == 0;
    look->to_skip -= !is_new;

    struct elf_object object;
    if (!elf_open(&object, info))
        return 0;
    if (!look->exception_globals)
        look->exception_globals = elf_find(&object, "__cxa_get_globals");
    if (is_new && object.has_executable_stack)
        stack_require_executable();
    if (is_new && (elf_visit_imports(&object, version_is_libgomps, check_import) || is_runtime(&object)))
        store_relaxed(&uses_openmp, true);
    return 0;
}

static int count_if_changed(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct look *look = argument;
    look->adds = info->dlpi_adds;
    look->removals = info->dlpi_subs;
    // Acquiring pairs with the end of look_again.
    if (!look->objects && look->adds == load_acquire(&seen_adds) && look->removals == load_acquire(&seen_removals))
        return 1;
    look->objects++;
    return 0;
}

// The loader appends to its list, so the new objects are among the last.
static COLD void look_again(struct look *look)
{
    unsigned long long added = look->adds - load_acquire(&seen_adds);
    look->to_skip = added < look->objects ? look->objects - added : 0;
    dl_iterate_phdr(examine, look);
    if (atomic_exchange(&exception_globals, look->exception_globals) != look->exception_globals)
        fiber_set_exception_globals((void *(*)(void))look->exception_globals);
    preempt_objects_changed();
    store_release(&seen_removals, look->removals);
    store_release(&seen_adds, look->adds);
}

void objects_refresh(void)
{
    struct look look = {0};
    dl_iterate_phdr(count_if_changed, &look);
    if (unlikely(look.objects))
        look_again(&look);
}

bool objects_use_openmp(void)
{
    return load_relaxed(&uses_openmp);
}

const struct unknown_import *objects_unknown_import(void)
{
    return load_acquire(&unknown_is_ready) ? &unknown : NULL;
}

struct search {
    const char *name, *unless;
    char *path;
};

static int copy_path_if_definer(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    const struct search *search = argument;
    struct elf_object object;
    if (!elf_open(&object, info) || !is_runtime(&object) || !elf_find(&object, search->name) ||
        (search->unless && elf_find(&object, search->unless)))
        return 0;
    snprintf(search->path, PATH_MAX, "%s", object.path);
    return 1;
}

bool objects_find_definer(const char *name, const char *unless, char path[PATH_MAX])
{
    return dl_iterate_phdr(copy_path_if_definer, &(struct search){name, unless, path});
}
