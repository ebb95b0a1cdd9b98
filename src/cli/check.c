// ulmt check: which runtime a program uses, and whether libulmt can take over.
#include "cli/check.h"

#include "base/exports.h"
#include "cli/command.h"
#include "cli/launch.h"
#include "cli/subcommands.h"
#include "trace/text.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

void finding(const char *topic, const char *format, ...)
{
    static const char *last_topic = "";
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    printf("%-12s%s\n", strcmp(topic, last_topic) == 0 ? "" : topic, text_clean(line));
    last_topic = topic;
}

bool object_imports(const struct object *object, const char *prefix)
{
    for (size_t i = 0; i < object->import_count; i++)
        if (strncmp(object->imports[i].name, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

size_t object_position_of(const struct object *object, const char *prefix)
{
    size_t position = 0;
    while (position < object->need_count && strncmp(file_name_of(object->needs[position]), prefix, strlen(prefix)) != 0)
        position++;
    return position;
}

static bool is_runtime(const struct object *object)
{
    return (object->defines_libgomp || object->defines_libomp) && strncmp(object->name, "libulmt", 7) != 0;
}

static bool is_linked_with_libulmt(const struct object *object)
{
    return object_position_of(object, "libulmt.") < object->need_count;
}

static void describe_runtimes(const struct program *program)
{
    bool any = false;
    for (const struct object *object = program->objects; object < program->objects + program->count; object++) {
        if (!is_runtime(object))
            continue;
        any = true;
        finding("runtime", "%s, %s %s", object->defines_libomp ? "LLVM's libomp" : "GCC's libgomp",
                object == program->objects ? "linked into" : "from", object->path);
    }
    if (!any)
        finding("runtime", "none found among the libraries that it names%s",
                is_linked_with_libulmt(program->objects) ? "; libulmt will load libgomp.so.1" : "");
    for (size_t i = 0; i < program->missing_count; i++)
        finding("missing", "%s is not found, and so not checked", program->missing[i]);
}

// These return why libulmt cannot take over, or NULL.

static const char *obstacle_to_preloading(const struct object *first)
{
    struct stat status = {0};
    stat(first->path, &status);
    if (!first->is_native)
        return "it is not built for x86-64";
    if (!first->need_count && !first->has_interpreter)
        return "it is linked statically, so nothing can be preloaded; link it without -static";
    if (is_runtime(first))
        return "the runtime is linked into it; link it with the shared libgomp";
    if (is_linked_with_libulmt(first))
        return object_position_of(first, "libgomp") < object_position_of(first, "libulmt.")
                   ? "it names libgomp before libulmt; put -lulmt first, or use `ulmt run`"
                   : NULL;
    if (status.st_mode & (S_ISUID | S_ISGID))
        return "it is setuid or setgid, so the loader ignores LD_PRELOAD; link it with -lulmt";
    if (getxattr(first->path, "security.capability", NULL, 0) > 0)
        return "it has file capabilities, so the loader ignores LD_PRELOAD; link it with -lulmt";
    return NULL;
}

static const char *obstacle_in_object(const struct object *object)
{
    if (object_imports(object, "__kmpc_"))
        return format_text("%s was built by clang or Intel's compiler, for libomp; build it with GCC", object->name);
    if (object->defines_libomp)
        return format_text("%s is LLVM's libomp, which libulmt leaves alone", object->name);
    for (const struct import *import = object->imports; import < object->imports + object->import_count; import++)
        if (version_is_libgomps(import->version) && export_classify(import->name, import->version) == CLASS_UNKNOWN)
            return format_text("%s needs %s@%s, which libulmt does not know, so it would stand down", object->name,
                               import->name, import->version);
    return NULL;
}

// Unlike those, it returns the whole verdict.
static const char *doubt_or_obstacle(const struct program *program)
{
    const char *reason = obstacle_to_preloading(program->objects);
    bool uses_openmp = false;
    for (size_t i = 0; i < program->count && !reason; i++) {
        reason = obstacle_in_object(&program->objects[i]);
        uses_openmp |= object_imports(&program->objects[i], "GOMP_");
    }
    if (reason)
        return format_text("cannot take over: %s", reason);
    if (uses_openmp)
        return NULL;
    if (program->missing_count)
        return format_text("unknown, until %s is found; add its directory to LD_LIBRARY_PATH", program->missing[0]);
    return "cannot take over: it uses no OpenMP; if it loads plug-ins or modules that do, check those";
}

int command_check(char **words)
{
    options_load();
    while (take_option_flag(&words))
        continue;
    end_flags(&words);
    if (!*words)
        fail("expected a program or a library: ulmt check PROGRAM");
    answer_help_flag(words[1]);
    if (words[1])
        fail("expected one program or library, with nothing after it, but %s follows %s", words[1], *words);
    const char *on_path = find_program(*words);
    struct program program = {0};
    *APPEND(program.objects, program.count) = object_read(on_path ? on_path : *words);
    program_add_libraries(&program);

    finding("program", "%s", program.objects->path);
    describe_runtimes(&program);
    const char *reason = doubt_or_obstacle(&program);
    if (reason) {
        finding("libulmt", "%s", reason);
    } else {
        finding("libulmt", "can take over");
        check_preemption(&program);
    }
    check_machine();
    return reason ? STATUS_NO : STATUS_YES;
}
