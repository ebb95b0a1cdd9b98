// The libraries of a program, as the system's loader finds them: its rules are too many to restate. In tracing mode it
// maps files but runs none of their code, and we call the system's, never the one that the file names.
#include "cli/command.h"
#include "cli/object.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10 };

static char system_loader[] = "/lib64/ld-linux-x86-64.so.2";

static FILE *list_libraries(const char *path)
{
    const char *search = getenv("LD_LIBRARY_PATH");
    char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", format_text("LD_LIBRARY_PATH=%s", search ? search : ""), NULL};
    char *words[] = {system_loader, checked(realpath(path, NULL)), NULL};
    FILE *list = scratch_file();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(list), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(list), STDERR_FILENO);
    pid_t child;
    int status = 0, error = posix_spawn(&child, system_loader, &actions, NULL, words, environment);
    if (error)
        fail("cannot run %s: %s", system_loader, strerror(error));
    prlimit(child, RLIMIT_CPU, &(struct rlimit){PATIENCE_SECONDS, PATIENCE_SECONDS}, NULL); // damage can make it loop
    waitpid(child, &status, 0);
    rewind(list);
    char complaint[512];
    if (status != 0)
        fail("the loader cannot load %s: %s", path,
             fgets(complaint, sizeof complaint, list) ? strtok(complaint, "\n") : "it is damaged");
    return list;
}

// A line is "\tNAME => PATH (ADDRESS)", "\tPATH (ADDRESS)" or "\tNAME => not found".
static void add_line(struct program *program, char *line)
{
    static const char arrow[] = " => ";
    char *separator = strstr(line, arrow), *address = strrchr(line, '(');
    char *path = separator ? separator + strlen(arrow) : line + 1;
    if (separator && strcmp(path, "not found\n") == 0) {
        *separator = '\0';
        *APPEND(program->missing, program->missing_count) = clean_copy(line + 1);
    } else if (address && address > path && (separator || strchr(path, '/'))) {
        struct object library = object_read(checked(strndup(path, (size_t)(address - 1 - path))));
        *APPEND(program->objects, program->count) = library;
    }
}

void program_add_libraries(struct program *program)
{
    const struct object *first = program->objects;
    if (!first->need_count || !first->is_native)
        return;
    if (first->has_auditor)
        fail("%s names an audit library, which the loader would run while listing its libraries", first->path);
    FILE *list = list_libraries(first->path);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, list) > 0;)
        if (line[0] == '\t')
            add_line(program, line);
    free(line);
    (void)fclose(list);
}
