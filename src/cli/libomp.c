// A temporary directory on the search path holds a link named libgomp.so.1. Preloading libomp would need none, but
// libgomp would be loaded too: it would take the calls that libomp lacks, and under OMP_PROC_BIND leave libomp one
// core.
#include "cli/libomp.h"

#include "cli/command.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static char *directory, *link_path;

static const char *find_libomp(const char *file)
{
    void *library = dlopen(file ? file : "libomp.so.5", RTLD_LAZY);
    if (!library && file)
        fail("cannot load libomp: %s", dlerror());
    if (!library && !(library = dlopen("libomp.so", RTLD_LAZY)))
        fail("LLVM's libomp is not found: install it (libomp-dev or libomp), or name its file with --libomp=FILE");
    Dl_info found;
    void *entry = dlsym(library, "__kmpc_fork_call");
    if (!entry || !dladdr(entry, &found))
        fail("%s is not LLVM's libomp", file ? file : "the installed libomp.so");
    return checked(realpath(found.dli_fname, NULL));
}

static void remove_link(void)
{
    unlink(link_path);
    rmdir(directory);
}

static void remove_link_and_end(int number)
{
    remove_link();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void make_link(const char *library)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    directory = format_text(P_tmpdir "/ulmt-libomp-XXXXXX");
    if (!mkdtemp(directory))
        fail("cannot make a directory in " P_tmpdir ": %s", strerror(errno));
    link_path = format_text("%s/libgomp.so.1", directory);
    (void)atexit(remove_link);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], remove_link_and_end) == SIG_IGN)
            (void)signal(endings[i], SIG_IGN);
    if (symlink(library, link_path) != 0)
        fail("cannot make %s: %s", link_path, strerror(errno));
}

// With KMP_VERSION, libomp prints its version at the program's first OpenMP call.
static void prove_use(struct trial_plan plan)
{
    plan.variable = "KMP_VERSION";
    plan.value = "1";
    plan.errors = scratch_file();
    struct trial trial = run_trial(plan);
    rewind(plan.errors);
    char *line = NULL, *first = NULL; // such as the loader's complaint that libomp lacks a function
    for (size_t size = 0; read_line(&line, &size, plan.errors) >= 0;) {
        if (strstr(line, "OMP version"))
            return;
        if (!first)
            first = format_text("it said: %.*s", (int)strcspn(line, "\n"), line);
    }
    fail("%s was not seen to run on libomp (%s): %s", plan.program[0], ending_of(&trial),
         first ? first : "it uses no OpenMP, finds libgomp other than by LD_LIBRARY_PATH, or hides its standard error");
}

const char *move_to_libomp(struct trial_plan *plan, const char *file)
{
    const char *library = find_libomp(file);
    make_link(library);
    search_first(&plan->loading, directory);
    prove_use(*plan);
    return library;
}
