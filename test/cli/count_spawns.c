// Preloaded, it adds a byte to the file "starts" for each call of posix_spawn.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const words[], char *const environment[])
{
    int file = open("starts", O_WRONLY | O_APPEND);
    if (write(file, "x", 1) != 1)
        abort();
    close(file);
    return ((__typeof__(&posix_spawn))dlsym(RTLD_NEXT, "posix_spawn"))(child, path, actions, attributes, words,
                                                                       environment);
}
