#include "cli/listing.h"

#include "cli/command.h"

#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10 };

static char system_loader[] = "/lib64/ld-linux-x86-64.so.2";

// Returns its status.
static int run_loader(char *mode, const char *path, FILE *output)
{
    const char *search = getenv("LD_LIBRARY_PATH");
    char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", format_text("LD_LIBRARY_PATH=%s", search ? search : ""), NULL};
    char *file = checked(realpath(path, NULL)),
         *words[] = {system_loader, mode ? mode : file, mode ? file : NULL, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDERR_FILENO);
    pid_t child;
    int status = 0, error = posix_spawn(&child, system_loader, &actions, NULL, words, environment + (mode != NULL));
    if (error) {
        dprintf(fileno(output), "cannot run %s: %s\n", system_loader, strerror(error));
        return error;
    }
    prlimit(child, RLIMIT_CPU, &(struct rlimit){PATIENCE_SECONDS, PATIENCE_SECONDS}, NULL); // damage can make it loop
    waitpid(child, &status, 0);
    return status;
}

FILE *list_libraries(const char *path, bool *has_failed)
{
    FILE *list = scratch_file();
    *has_failed = run_loader(NULL, path, list);
    rewind(list);
    return list;
}

bool program_needs(const char *path, const char *prefix)
{
    FILE *list = checked(fdopen(memfd_create("libraries", MFD_CLOEXEC), "w+")); // a container may have no /tmp
    bool is_needed = false;
    if (run_loader("--verify", path, list) == 0 && run_loader(NULL, path, list) == 0) {
        char *line = NULL, *start = format_text("\t%s", prefix);
        rewind(list);
        for (size_t size = 0; !is_needed && getline(&line, &size, list) > 0;)
            is_needed = strncmp(line, start, strlen(start)) == 0;
        free(line);
    }
    (void)fclose(list);
    return is_needed;
}
