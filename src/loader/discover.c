// With several copies of libgomp in a process, all calls go to the first. Every entry point that depends on the thread
// or the team passes through libulmt, so the result is that of a process with one copy. Choosing by the caller cannot
// work: calls are often tail calls, and one library's region may hold another's constructs.
//
// The loader is called only where nothing else will do: it holds its lock while constructors run, and one of them may
// be waiting for this thread.
#include "loader/discover.h"

#include "base/fork_gate.h"
#include "base/message.h"
#include "loader/objects.h"

#include <dlfcn.h>
#include <stdio.h>

static atomic_bool runtime_is_in_use;

// A search of the runtimes, in the order in which they were loaded.
struct search {
    const char *name;    // that it must define; may be null
    const void *address; // of that definition; may be null
    bool only_libgomp;
    size_t to_skip;

    struct dynamic found;
    struct gomp_storage storage;
    char path[PATH_MAX];
};

static enum runtime_kind kind_of(struct dynamic runtime)
{
    if (!dynamic_defines(runtime, "GOMP_barrier"))
        return RUNTIME_OTHER;
    if (dynamic_defines(runtime, "__kmpc_fork_call"))
        return RUNTIME_LIBOMP;
    return dynamic_defines(runtime, "GOMP_parallel") ? RUNTIME_LIBGOMP : RUNTIME_OLD_LIBGOMP;
}

static bool matches(const struct search *search, struct dynamic object)
{
    if (!object_is_runtime(object) || (search->only_libgomp && kind_of(object) != RUNTIME_LIBGOMP))
        return false;
    if (!search->name)
        return true;
    const void *address = dynamic_function(object, search->name);
    return address && (!search->address || address == search->address);
}

static int stop_at_match(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (!matches(search, object_dynamic(info)) || search->to_skip-- > 0)
        return 0;
    search->found = object_dynamic(info);
    const Elf64_Phdr *header = object_segment(info, PT_TLS);
    if (header)
        search->storage = (struct gomp_storage){info->dlpi_tls_modid, header->p_memsz,
                                                (const void *)(info->dlpi_addr + header->p_vaddr), header->p_filesz};
    snprintf(search->path, sizeof search->path, "%s", info->dlpi_name);
    return 1;
}

// Without entries if there is none.
static struct dynamic find(struct search *search)
{
    fork_gate_visit_objects(stop_at_match, search);
    return search->found;
}

void discover_keep_runtimes(void)
{
    for (size_t index = 0; atomic_load(&runtime_is_in_use); index++) {
        struct search search = {.to_skip = index};
        if (!find(&search).entries)
            return;
        if (search.path[0] && !dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
            dlerror(); // not an error of the program's
    }
}

// Under -lulmt, --as-needed drops libgomp from a program whose every call libulmt answers.
static struct dynamic load_libgomp(void)
{
    struct link_map *map = NULL;
    void *handle = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) != 0)
        fatal("the program uses OpenMP, but libgomp cannot be loaded: %s", dlerror());
    return (struct dynamic){map->l_addr, map->l_ld};
}

// Another runtime that was loaded before libgomp hides it, unless only a plug-in of its own can see it.
static struct dynamic first_in_lookup_order(struct dynamic libgomp_copy)
{
    struct search search = {.name = "omp_get_thread_num"};
    search.address = dlsym(RTLD_NEXT, search.name);
    dlerror();
    return search.address && find(&search).entries ? search.found : libgomp_copy;
}

static struct dynamic choose_runtime(void)
{
    struct dynamic first = find(&(struct search){0}), first_libgomp = find(&(struct search){.only_libgomp = true});
    if (!first.entries)
        return load_libgomp();
    if (!first_libgomp.entries || first_libgomp.entries == first.entries)
        return first;
    return first_in_lookup_order(first_libgomp);
}

enum runtime_kind discover_runtime(any_function functions[EXPORT_COUNT], const char *needed)
{
    atomic_store(&runtime_is_in_use, true);
    if (dynamic_earlier_definer("dlclose")) // we would not see a plug-in go
        discover_keep_runtimes();
    struct dynamic runtime = find(&(struct search){.name = needed});
    if (!needed || !runtime.entries)
        runtime = choose_runtime();
    for (int id = 0; id < EXPORT_COUNT; id++)
        functions[id] = (any_function)dynamic_function(runtime, export_name(id));
    return kind_of(runtime);
}

struct gomp_storage discover_storage(any_function get_thread_num)
{
    struct search search = {.name = "omp_get_thread_num", .address = (const void *)get_thread_num};
    find(&search);
    return search.storage;
}

bool discover_is_runtimes(const char *name, const void *address)
{
    return find(&(struct search){.name = name, .address = address}).entries;
}

void *discover_in_first_libgomp(const char *name)
{
    return dynamic_function(find(&(struct search){.only_libgomp = true}), name);
}

any_function discover_function(enum export_id id)
{
    const char *name = export_name(id);
    fork_gate_wait_and_enter();
    struct dynamic runtime = find(&(struct search){.name = name});
    void *function = dynamic_function(runtime.entries ? runtime : load_libgomp(), name);
    fork_gate_leave();
    if (!function)
        fatal("the program calls %s, which its OpenMP runtime lacks", name);
    return (any_function)function;
}
