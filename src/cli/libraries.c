// Reads each library that a program loads.
#include "cli/command.h"
#include "cli/listing.h"
#include "cli/object.h"

#include <string.h>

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
    bool has_failed = false;
    FILE *list = list_libraries(first->path, &has_failed);
    char complaint[512];
    if (has_failed)
        fail("the loader cannot load %s: %s", first->path,
             fgets(complaint, sizeof complaint, list) ? strtok(complaint, "\n") : "it is damaged");
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, list) > 0;)
        if (line[0] == '\t')
            add_line(program, line);
    free(line);
    (void)fclose(list);
}
