#include "trace/output.h"

#include "base/message.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, LONGEST_PIECE = 512 };

struct output {
    long file;
    int error;
    size_t used;
    char buffer[BUFFER_SIZE];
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

// Returns an error number, or 0.
static int expand(const struct destination *destination, char path[PATH_MAX])
{
    const char *directory = destination->directory;
    int length = snprintf(path, PATH_MAX, "%s%s", directory, *directory ? "/" : "");
    for (const char *next = destination->pattern; *next && length < PATH_MAX; next++) {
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

static void complain(struct destination *destination, int error)
{
    if (error && !destination->complained)
        say("cannot write %s=%.800s: %s", destination->variable, destination->pattern, strerror(error));
    destination->complained |= error != 0;
}

static int check_writable(char *path)
{
    long result = system_call(SYS_access, (long)path, W_OK, 0, 0);
    char *slash = strrchr(path, '/');
    if (result == -ENOENT && slash) {
        slash[1] = '\0';
        result = system_call(SYS_access, (long)path, W_OK, 0, 0);
    }
    return (int)-result;
}

void destination_prepare(struct destination *destination, const char *variable, const char *pattern)
{
    destination->variable = variable;
    destination->pattern = pattern;
    if (!pattern)
        return;
    if (pattern[0] == '/' || !getcwd(destination->directory, sizeof destination->directory))
        destination->directory[0] = '\0';
    char path[PATH_MAX];
    int error = expand(destination, path);
    complain(destination, error ? error : check_writable(path));
}

static void flush(struct output *output)
{
    for (size_t done = 0; done < output->used && !output->error;) {
        long written =
            system_call(SYS_write, output->file, (long)(output->buffer + done), (long)(output->used - done), 0);
        if (written > 0)
            done += (size_t)written;
        else if (written != -EINTR)
            output->error = written ? (int)-written : EIO;
    }
    output->used = 0;
}

// Returns the program's standard output or error if the path leads there, else -1. Those must not be truncated.
static int standard_stream_at(const char *path)
{
    struct stat target, stream;
    if (stat(path, &target) != 0)
        return -1;
    for (int file = STDOUT_FILENO; file <= STDERR_FILENO; file++)
        if (fstat(file, &stream) == 0 && stream.st_dev == target.st_dev && stream.st_ino == target.st_ino)
            return file;
    return -1;
}

static int write_to(long file, void (*write_contents)(struct output *))
{
    static struct output output;
    output.file = file;
    output.error = 0;
    write_contents(&output);
    flush(&output);
    return output.error;
}

static int write_file(const char *path, void (*write_contents)(struct output *))
{
    int stream = standard_stream_at(path);
    if (stream >= 0)
        return write_to(stream, write_contents);
    // O_NONBLOCK: a pipe that nobody reads is an error, not a hang.
    long file = system_call(SYS_open, (long)path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666, 0);
    if (file < 0)
        return (int)-file;
    system_call(SYS_fcntl, file, F_SETFL, 0, 0);
    system_call(SYS_flock, file, LOCK_EX, 0, 0); // of processes that share a name, the last leaves a whole file
    system_call(SYS_ftruncate, file, 0, 0, 0);
    int error = write_to(file, write_contents);
    if (error)
        system_call(SYS_ftruncate, file, 0, 0, 0);
    long closed = system_call(SYS_close, file, 0, 0, 0);
    return error ? error : (int)-closed;
}

// A failed write can raise these signals, which would change how the program ends.
static int write_without_signals(const char *path, void (*write_contents)(struct output *))
{
    uint64_t raised = 1UL << (SIGPIPE - 1) | 1UL << (SIGXFSZ - 1), before = 0;
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&raised, (long)&before, sizeof raised);
    int error = write_file(path, write_contents);
    if (error == EPIPE || error == EFBIG)
        system_call(SYS_rt_sigtimedwait, (long)&raised, 0, (long)&(struct timespec){0}, sizeof raised);
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof before);
    return error;
}

void destination_write(struct destination *destination, void (*write_contents)(struct output *))
{
    if (!destination->pattern)
        return;
    char path[PATH_MAX];
    int error = expand(destination, path);
    complain(destination, error ? error : write_without_signals(path, write_contents));
}

static char *room_for_piece(struct output *output)
{
    if (output->used + LONGEST_PIECE > BUFFER_SIZE)
        flush(output);
    return output->buffer + output->used;
}

void put(struct output *output, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(room_for_piece(output), LONGEST_PIECE, format, arguments);
    va_end(arguments);
    ASSERT(length >= 0 && length < LONGEST_PIECE);
    output->used += (size_t)length;
}

static void put_escaped(struct output *output, char character)
{
    char *next = room_for_piece(output);
    if (character == '"' || character == '\\')
        *next++ = '\\';
    *next++ = character;
    output->used = (size_t)(next - output->buffer);
}

void put_json_string(struct output *output, const char *text)
{
    put(output, "\"");
    for (; *text; text++)
        put_escaped(output, *text);
    put(output, "\"");
}

void put_dot_text(struct output *output, const char *text)
{
    for (; *text; text++) {
        put_escaped(output, *text);
        if (*text == '&') // Graphviz reads entities, even in plain labels
            put(output, "amp;");
    }
}
