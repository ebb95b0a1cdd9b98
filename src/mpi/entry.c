// Finds the program's MPI. We link none, since the program may have another, or load its own later, as Python does.
#include "mpi/entry.h"

#include "base/message.h"
#include "base/options.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct search {
    size_t left;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *record)
{
    (void)size;
    struct search *search = record;
    if (search->left--)
        return false;
    (void)snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return true;
}

static bool is_ours(const void *function)
{
    Dl_info theirs, ours;
    return dladdr(function, &theirs) && dladdr((void *)is_ours, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

// The object stays open, since we keep the address.
static void *find_in(const char *path, const char *name)
{
    void *object = dlopen(path, RTLD_LAZY | RTLD_NOLOAD), *function = object ? dlsym(object, name) : NULL;
    if (function && !is_ours(function))
        return function;
    if (object)
        dlclose(object);
    return NULL;
}

// RTLD_NEXT does not see what came with a plugin.
void *mpi_find(const char *name)
{
    void *function = dlsym(RTLD_NEXT, name);
    struct search search;
    for (size_t index = 1; !function && (search.left = index, dl_iterate_phdr(copy_path, &search)); index++)
        function = find_in(search.path, name);
    dlerror();
    return function;
}

// An executable has its own copy of those that it uses.
void *mpi_find_variable(const char *name)
{
    void *variable = dlsym(RTLD_DEFAULT, name);
    return variable ? variable : mpi_find(name);
}

static bool is_our_mpi(const void *any_function)
{
    void *loaded = (void *)FIND(PMPI_Wait);
    if (loaded && loaded == find_in(ULMT_MPI_SONAME, "PMPI_Wait"))
        return true;
    Dl_info object = {.dli_fname = "another"};
    dladdr(loaded ? loaded : any_function, &object);
    if (!options.quiet)
        SAY_ONCE("libulmt-mpi.so was built for " ULMT_MPI_SONAME
                 ", and the program's MPI is %s, so its calls keep their "
                 "threads; build libulmt with that MPI's mpicc as MPI_C_COMPILER",
                 object.dli_fname);
    return false;
}

// `name` is as in "Irecv". Only a call with a buffer has the entry's own suffix.
static mpi_function *find_profiled(const struct entry *entry, const char *name, bool has_buffer)
{
#ifdef MPICH
    static const char f08_prefix[] = "pmpir_";
#else
    static const char f08_prefix[] = "pmpi_";
#endif
    char symbol[64];
    bool is_f08 = entry->is_fortran && entry->suffix[1];
    if (entry->is_fortran)
        (void)snprintf(symbol, sizeof symbol, "%s%c%s%s", is_f08 ? f08_prefix : "pmpi_", name[0] - 'A' + 'a', name + 1,
                       is_f08 && !has_buffer ? "_f08_" : entry->suffix);
    else
        (void)snprintf(symbol, sizeof symbol, "PMPI_%s%s", name, has_buffer ? entry->suffix : "");
    return (mpi_function *)mpi_find(symbol);
}

static bool find_twins(struct entry *entry)
{
    static const struct {
        const char *name;
        bool has_buffer;
    } helpers[HELPERS] = {
        [TEST] = {"Test", false},         [WAIT] = {"Wait", false},       [CANCEL] = {"Cancel", false},
        [FREE] = {"Request_free", false}, [START_SEND] = {"Isend", true}, [PREPARE_SEND] = {"Send_init", true},
        [RECEIVE] = {"Recv", true}};
    const struct routine *routine = entry->routine;
    for (int i = routine->twin ? TWIN : TEST; i <= (routine->method == BY_TWO_REQUESTS ? RECEIVE : WAIT); i++) {
        mpi_function *function = i == TWIN ? find_profiled(entry, routine->twin, true)
                                           : find_profiled(entry, helpers[i].name, helpers[i].has_buffer);
        if (!function)
            return false;
        store_relaxed(&entry->functions[i], function);
    }
    return true;
}

// libulmt complains of bad values.
static void read_options(void)
{
    for (const struct option_entry *entry = option_table; entry < option_table + option_count; entry++)
        if (secure_getenv(entry->variable))
            option_parse(entry, secure_getenv(entry->variable), &options);
}

void entry_resolve(struct entry *entry)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_options);
    void *next = mpi_find(entry->symbol);
    if (!next)
        fatal("the program calls %s, but has loaded no MPI that has it", entry->symbol);
    entry->next = (mpi_function *)next;
    entry->passes_through = !is_our_mpi(next) || !find_twins(entry);
    entry->is_resolved = true;
}

bool mpi_allows_threads(void)
{
    static atomic_bool is_known;
    int has_started = false, has_ended = false, level = MPI_THREAD_SINGLE;
    if (load_relaxed(&is_known))
        return true;
    FIND(PMPI_Initialized)(&has_started);
    FIND(PMPI_Finalized)(&has_ended);
    if (has_started && !has_ended)
        FIND(PMPI_Query_thread)(&level);
    store_relaxed(&is_known, level == MPI_THREAD_MULTIPLE);
    if (level != MPI_THREAD_MULTIPLE && !options.quiet)
        SAY_ONCE("an untied task calls MPI below MPI_THREAD_MULTIPLE, so it keeps its thread while it waits; ask "
                 "MPI_Init_thread for that level");
    return level == MPI_THREAD_MULTIPLE;
}

#ifdef MPICH
static MPI_Errhandler handler_of(MPI_Comm communicator)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    FIND(PMPI_Comm_get_errhandler)(communicator, &handler);
    MPI_Errhandler name = handler;
    if (handler != MPI_ERRHANDLER_NULL)
        FIND(PMPI_Errhandler_free)(&handler);
    return name;
}

// Until it supported MPI 4.1, MPICH took the errors of all requests to MPI_COMM_WORLD.
bool mpi_keeps_handler(const struct entry *entry, word communicator)
{
    int version = 0, subversion = 0;
    MPI_Comm given = integer_of(entry, communicator);
    FIND(PMPI_Get_version)(&version, &subversion);
    if (given == MPI_COMM_WORLD || given == MPI_COMM_NULL || version * 10 + subversion >= 41)
        return true;
    MPI_Errhandler handler = handler_of(given);
    return (handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_RETURN) && handler == handler_of(MPI_COMM_WORLD);
}
#else
bool mpi_keeps_handler(const struct entry *entry, word communicator)
{
    (void)entry, (void)communicator;
    return true;
}
#endif
