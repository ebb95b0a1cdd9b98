// Loads a program as a plugin, as Python does its modules, so that MPI is in no global scope.
#include "check.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
    CHECK(plugin);
    return ((int (*)(int, char **))dlsym(plugin, "main"))(argc - 1, argv + 1);
}
