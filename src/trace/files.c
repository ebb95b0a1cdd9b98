#include "trace/files.h"

#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_OPENING = 512 };

const struct file_format file_formats[FILE_KINDS] = {
    [FILE_STATISTICS] = {"ULMT_STATS", "statistics file", "{\n  \"format\": \"ulmt-statistics\"", "ulmt-stats.%p.json"},
    [FILE_TIMELINE] = {"ULMT_TRACE", "timeline", "{\"otherData\":{\"format\":\"ulmt-trace\"", "ulmt-trace.%p.json"},
    [FILE_GRAPH] = {"ULMT_GRAPH", "task graph", "digraph tasks {\n  format=\"ulmt-graph\"", "ulmt-graph.%p.dot"},
};

static unsigned long mpi_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return strtoul(rank, NULL, 10);
    }
    return 0;
}

int file_expand(const char *directory, const char *pattern, char path[PATH_MAX])
{
    int length = snprintf(path, PATH_MAX, "%s%s", directory, *directory ? "/" : "");
    for (const char *next = pattern; *next && length < PATH_MAX; next++) {
        size_t room = (size_t)(PATH_MAX - length);
        bool escape = next[0] == '%' && next[1] && strchr("pr%", next[1]);
        next += escape;
        if (escape && *next != '%')
            length += snprintf(path + length, room, "%lu", *next == 'p' ? (unsigned long)getpid() : mpi_rank());
        else
            length += snprintf(path + length, room, "%c", *next);
    }
    return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

static bool is_same_inode(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

int file_standard_stream(const char *path)
{
    struct stat target, stream;
    if (stat(path, &target) != 0)
        return -1;
    for (int file = STDOUT_FILENO; file <= STDERR_FILENO; file++)
        if (fstat(file, &stream) == 0 && is_same_inode(&stream, &target))
            return file;
    return -1;
}

static bool opens_with(const char *text, const char *opening)
{
    for (; *opening != '*'; text++, opening++)
        if (!*opening || *text != *opening)
            return !*opening;
    for (; !opens_with(text, opening + 1); text++)
        if (!*text || *text == '\n')
            return false;
    return true;
}

bool file_may_be_replaced(const char *path, const char *opening)
{
    struct stat status;
    if (stat(path, &status) != 0 || file_standard_stream(path) >= 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return !S_ISBLK(status.st_mode);
    long file = system_call(SYS_open, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0, 0);
    if (file < 0)
        return status.st_size == 0;
    char text[LONGEST_OPENING + 1] = "";
    long length = system_call(SYS_read, file, (long)text, LONGEST_OPENING, 0);
    system_call(SYS_close, file, 0, 0, 0);
    return length == 0 || opens_with(text, opening);
}

// Returns the file's own name, or NULL if its directory does not exist.
static const char *stat_directory(const char *path, struct stat *status)
{
    const char *name = basename(path);
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s.", (int)(name - path), path);
    return stat(directory, status) == 0 ? name : NULL;
}

bool files_collide(const char *first, const char *second)
{
    struct stat one, other;
    if (stat(first, &one) == 0)
        return S_ISREG(one.st_mode) && stat(second, &other) == 0 && is_same_inode(&one, &other) &&
               file_standard_stream(first) < 0;
    const char *name = stat_directory(first, &one), *other_name = stat_directory(second, &other);
    return name && other_name && is_same_inode(&one, &other) && strcmp(name, other_name) == 0;
}

bool files_are_one_pipe(const char *first, const char *second)
{
    struct stat one, other;
    return stat(first, &one) == 0 && S_ISFIFO(one.st_mode) && stat(second, &other) == 0 && is_same_inode(&one, &other);
}
