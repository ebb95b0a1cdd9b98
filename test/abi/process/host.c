/* A program without OpenMP that opens each plug-in given to it with RTLD_LOCAL, and then runs all that are open.
   The argument "close" closes them. */
#include "check.h"

#include <dlfcn.h>
#include <string.h>

enum { MOST_PLUGINS = 8 };

extern int omp_get_max_threads(void) __attribute__((weak));

int main(int count, char **arguments)
{
    void *plugins[MOST_PLUGINS];
    int open = 0;
    CHECK(count <= MOST_PLUGINS);
    /* A serial answer now must not keep libulmt from the libgomp that comes later. */
    CHECK(!omp_get_max_threads || omp_get_max_threads() == 1);
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "close") == 0) {
            while (open > 0)
                CHECK_EQ(dlclose(plugins[--open]), 0);
        } else if (!(plugins[open++] = dlopen(arguments[i], RTLD_NOW | RTLD_LOCAL))) {
            check_failed(__FILE__, __LINE__, dlerror());
        }
        for (int j = 0; j < open; j++) {
            void (*run)(void) = (void (*)(void))dlsym(plugins[j], "plugin_run");
            if (run)
                run();
        }
    }
    return 0;
}
