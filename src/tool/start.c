// Finding a tool, as OMP_TOOL and OMP_TOOL_LIBRARIES say, and its start and end.
#include "base/gomp.h"
#include "base/message.h"
#include "base/options.h"
#include "tool/inquiry.h"
#include "tool/thread.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

bool has_tool;

static _Atomic(struct ompt_tool *) active_tool;

static bool is_enabled(void)
{
    enum { ENABLED, DISABLED };
    static const struct option_entry entry = {.variable = "OMP_TOOL",
                                              .kind = OPTION_CHOICE,
                                              .words = "enabled|disabled",
                                              .standard = ENABLED,
                                              .yes = "enabled",
                                              .no = "disabled"};
    int choice = ENABLED;
    option_load_into(&entry, &choice);
    return choice == ENABLED;
}

static struct ompt_tool *ask(ompt_start_function *start)
{
    return start(OMPT_VERSION, "libulmt " ULMT_VERSION);
}

// A library stays loaded even if it declines: it may have left threads or exit handlers.
static struct ompt_tool *ask_library(const char *name)
{
    void *library = dlopen(name, RTLD_LAZY);
    ompt_start_function *start = library ? (ompt_start_function *)dlsym(library, "ompt_start_tool") : NULL;
    if (!start)
        say("OMP_TOOL_LIBRARIES: %s", dlerror());
    return start ? ask(start) : NULL;
}

static struct ompt_tool *ask_libraries(void)
{
    const char *setting = secure_getenv("OMP_TOOL_LIBRARIES");
    char *names = setting ? strdup(setting) : NULL;
    struct ompt_tool *tool = NULL;
    for (char *rest = names, *name; !tool && (name = strsep(&rest, ":"));) {
        size_t length;
        name = (char *)option_trim(name, &length);
        name[length] = '\0';
        tool = length ? ask_library(name) : NULL;
    }
    free(names);
    return tool;
}

static struct ompt_tool *find_and_initialise(ompt_start_function *linked)
{
    struct ompt_tool *tool = linked ? ask(linked) : NULL;
    if (!tool && !(tool = ask_libraries()))
        return NULL;
    threads_start();
    if (tool->initialize && tool->initialize(inquiry_lookup, LIBGOMP(omp_get_initial_device)(), &tool->data))
        return tool;
    callbacks_end();
    return NULL;
}

void tool_finish(void)
{
    struct ompt_tool *tool = atomic_exchange(&active_tool, NULL);
    if (!tool)
        return;
    threads_finish();
    callbacks_end();
    struct hidden_thread hidden = thread_hide();
    if (tool->finalize)
        tool->finalize(&tool->data);
    thread_reveal(hidden);
}

void tool_start(ompt_start_function *linked, const struct tool_hooks *hooks)
{
    if (!is_enabled())
        return;
    tool_hooks = *hooks;
    struct hidden_thread hidden = thread_hide();
    struct ompt_tool *tool = find_and_initialise(linked);
    thread_reveal(hidden);
    if (!tool)
        return;
    has_tool = true;
    atomic_store(&active_tool, tool);
    thread_at_work();
    // Not a destructor: the tool's own may have run by then, and those of its static C++ objects have.
    if (atexit(tool_finish) != 0)
        fatal("out of memory for an exit handler");
}
