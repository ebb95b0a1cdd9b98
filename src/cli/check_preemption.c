// ulmt check: what would keep tasks from being preempted. docs/preemption.md has the rules.
#include "base/options.h"
#include "cli/check.h"
#include "cli/command.h"

#include <gnu/libc-version.h>
#include <string.h>

static const char topic[] = "preemption";

static enum object_kind kind_of(const struct program *program, const struct object *object)
{
    enum object_kind kind = object_kind_by_name(object->path);
    bool is_allocator = object != program->objects && object->defines_malloc;
    return strncmp(object->name, "libulmt.", strlen("libulmt.")) == 0 || is_allocator ? OBJECT_SYSTEM : kind;
}

// What only a system library needs is out of a task's reach.
static void mark_reached(const struct program *program, size_t index, bool *reached)
{
    const struct object *object = &program->objects[index];
    if (reached[index] || !object_is_programs(kind_of(program, object)))
        return;
    reached[index] = true;
    for (size_t need = 0; need < object->need_count; need++)
        for (size_t other = 0; other < program->count; other++)
            if (strcmp(file_name_of(program->objects[other].path), file_name_of(object->needs[need])) == 0)
                mark_reached(program, other, reached);
}

// Each of these returns how many findings it printed.

static int check_stack_checker(const struct object *object)
{
    if (object->stack_checker)
        finding(topic, "%s is %s, which checks each thread's stack, so no task is preempted or set aside", object->name,
                object->stack_checker);
    return object->stack_checker != NULL;
}

// Trust changes nothing here.
static int check_allocator(const struct object *object, enum tls_use use)
{
    bool replaces_new = use != TLS_NONE && object->defines_new && !object->defines_throw;
    if (!object->defines_malloc && !replaces_new)
        return 0;
    finding(topic, "%s defines an allocator, so its tasks are not preempted; load the allocator as a shared library",
            object->name);
    return 1;
}

static int check_thread_locals(const struct object *object, enum tls_use use)
{
    if (use == TLS_NONE)
        return 0;
    finding(topic, "%s uses thread-local storage, so %s; if tasks keep nothing there, set ULMT_TRUST=%s", object->name,
            use == TLS_SEEN ? "a task is not preempted once it touches that" : "no task is preempted", object->name);
    return 1;
}

// Task reductions and Fortran's random numbers bind a task too, but have findings of their own.
static bool asks_for_thread(const char *name)
{
    static const char *const names[] = {
#define THREAD_QUERY(type, function, ...) #function,
#include "preempt/thread_queries.def"
#undef THREAD_QUERY
        "sigprocmask", "pthread_sigmask"};
    static const char *const prefixes[] = {"omp_get_thread_num", "omp_get_ancestor_thread_num", "omp_get_place_num",
                                           "_ZN9__gnu_cxx6__poolILb1EE16_M_get_thread_id"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strstr(name, prefixes[i]) == name)
            return true;
    return false;
}

static int check_thread_queries(const struct object *object)
{
    const char *names = NULL;
    for (const struct import *import = object->imports; import < object->imports + object->import_count; import++)
        if (asks_for_thread(import->name))
            names = names ? format_text("%s, %s", names, import->name) : import->name;
    if (names)
        finding(topic, "%s calls %s: a task that does so is not preempted from then on", object->name, names);
    return names != NULL;
}

// The generators are libgfortran's, so trust in the caller changes nothing.
static int check_random_numbers(const struct object *object)
{
    bool draws = object_imports(object, "_gfortran_random_r") || object_imports(object, "_gfortran_arandom_r");
    if (!draws || object_is_trusted("libgfortran.so", options.trust))
        return 0;
    finding(topic,
            "%s calls random_number: a task that does so is not preempted from then on; "
            "if it may share its thread's generator, set ULMT_TRUST=libgfortran",
            object->name);
    return 1;
}

static int check_unwind_information(const struct object *object)
{
    if (!object->has_body_without_frames)
        return 0;
    finding(topic,
            "%s has OpenMP code without unwind information, which is not preempted; "
            "build it with -fasynchronous-unwind-tables",
            object->name);
    return 1;
}

static int check_reductions(const struct object *object)
{
    if (!object_imports(object, "GOMP_task_reduction_") && !object_imports(object, "GOMP_taskgroup_reduction_"))
        return 0;
    finding(topic, "%s has task reductions: the tasks that take part are not preempted", object->name);
    return 1;
}

static int check_link_order(const struct object *object)
{
    size_t position = object_position_of(object, "libulmt.");
    static const char *const parts[] = {"libc", "libpthread", "libdl"}; // the first holds all from glibc 2.34 on
    size_t count = strverscmp(gnu_get_libc_version(), "2.34") < 0 ? COUNT_OF(parts) : 1;
    for (size_t i = 0; i < count && position < object->need_count; i++) {
        if (object_position_of(object, format_text("%s.so", parts[i])) > position)
            continue;
        finding(topic, "%s names %s before libulmt, so no task is preempted; put -lulmt first, or use `ulmt run`",
                object->name, parts[i]);
        return 1;
    }
    return 0;
}

static int check_settings(void)
{
    if (options.preempt == PREEMPT_OFF)
        finding(topic, "ULMT_PREEMPT=off: no task is preempted");
    if (options.tied == TIED_STRICT)
        finding(topic, "ULMT_TIED=strict: only untied tasks are preempted");
    return (options.preempt == PREEMPT_OFF) + (options.tied == TIED_STRICT);
}

void check_preemption(const struct program *program)
{
    bool *reached = checked(calloc(program->count, sizeof *reached));
    mark_reached(program, 0, reached);
    int findings = check_settings() + check_link_order(program->objects);
    for (size_t i = 0; i < program->count; i++) {
        const struct object *object = &program->objects[i];
        findings += check_stack_checker(object);
        if (!reached[i])
            continue;
        findings += check_reductions(object) + check_random_numbers(object) + check_unwind_information(object);
        if (kind_of(program, object) != OBJECT_PROGRAM)
            continue;
        enum tls_use use = i == 0 && object->has_interpreter && object->has_tls_segment ? TLS_UNSEEN : object->tls;
        if (check_allocator(object, use))
            findings++;
        else if (!object_is_trusted(object->path, options.trust))
            findings += check_thread_locals(object, use) + check_thread_queries(object);
    }
    free(reached);
    if (!findings)
        finding(topic, "nothing found that keeps its tasks from being preempted");
    if (!getenv("OMP_MAX_TASK_PRIORITY"))
        finding(topic, "priorities count only if OMP_MAX_TASK_PRIORITY is set, as it is by `ulmt run`");
}
