// With several copies of libgomp in a process, all calls go to the first. Every entry point that depends on the thread
// or the team passes through libulmt, so the result is that of a process with one copy. Choosing by the caller cannot
// work: calls are often tail calls, and one library's region may hold another's constructs.
#include "interpose/discover.h"

#include "base/message.h"
#include "interpose/objects.h"

#include <dlfcn.h>

static const char LIBOMP_MARK[] = "__kmpc_fork_call";

// Leaves no error for the program's next dlerror.
static void *find(void *scope, const char *name)
{
    void *address = dlsym(scope, name);
    if (!address)
        dlerror();
    return address;
}

// A plug-in may be closed while the threads of its runtime live on.
static void *keep_loaded(const char *path)
{
    void *handle = path[0] ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) : NULL;
    if (!handle)
        dlerror();
    return handle;
}

static void *open_definer(const char *name, const char *unless)
{
    char path[PATH_MAX];
    return objects_find_definer(name, unless, path) ? keep_loaded(path) : NULL;
}

static void *open_global_runtime(void)
{
    Dl_info place;
    void *address = find(RTLD_NEXT, "omp_get_thread_num");
    return address && dladdr(address, &place) ? keep_loaded(place.dli_fname) : NULL;
}

// Under -lulmt, --as-needed drops libgomp from a program whose every call libulmt answers.
static void *load_libgomp(void)
{
    void *handle = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!handle)
        fatal("the program uses OpenMP, but libgomp cannot be loaded: %s", dlerror());
    return handle;
}

static void *open_runtime(const char *needed)
{
    void *handle = needed ? open_definer(needed, NULL) : NULL;
    if (!handle)
        handle = open_global_runtime();
    if (!handle)
        handle = open_definer("GOMP_barrier", LIBOMP_MARK);
    if (!handle)
        handle = open_definer("omp_get_thread_num", NULL);
    return handle ? handle : load_libgomp();
}

enum runtime_kind discover_runtime(any_function functions[EXPORT_COUNT], const char *needed)
{
    void *handle = open_runtime(needed);
    for (int id = 0; id < EXPORT_COUNT; id++)
        functions[id] = (any_function)find(handle, export_name(id));
    if (!functions[EXPORT_GOMP_barrier])
        return RUNTIME_OTHER;
    if (find(handle, LIBOMP_MARK))
        return RUNTIME_LIBOMP;
    return functions[EXPORT_GOMP_parallel] ? RUNTIME_LIBGOMP : RUNTIME_OLD_LIBGOMP;
}

any_function discover_function(enum export_id id)
{
    const char *name = export_name(id);
    void *handle = open_definer(name, NULL);
    void *function = find(handle ? handle : load_libgomp(), name);
    if (!function)
        fatal("the program calls %s, which its OpenMP runtime lacks", name);
    return (any_function)function;
}
