#include "trace/output.h"

#include "base/message.h"
#include "base/options.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, LONGEST_PIECE = 512 };

struct output {
    long file;
    int error;
    size_t used;
    char buffer[BUFFER_SIZE];
};

// A file that a setting asks for.
struct destination {
    const struct file_format *format;
    const char *pattern;      // the setting's value, or the format's default name; NULL if the file is not wanted
    char directory[PATH_MAX]; // where the process was at the start, for a relative pattern
    char path[PATH_MAX];
    pid_t announced_by; // the process that has told the user the default name
    bool complained;
    output_writer *write_contents;
};

static struct destination destinations[FILE_KINDS];
static _Atomic uint64_t bytes_written;
static atomic_long unfinished_file = -1;
// Looked up at the start, since strerror takes a lock.
static const char *error_texts[EHWPOISON + 1];

// Beside the error numbers: the file holds something that we must not destroy.
enum { FOREIGN_FILE = -1 };

static int expand(struct destination *destination)
{
    const char *directory = destination->pattern[0] == '/' ? "" : destination->directory;
    return file_expand(directory, destination->pattern, destination->path);
}

static bool has_default_name(const struct destination *destination)
{
    return destination->pattern == destination->format->default_name;
}

// The first of the other outputs that goes to the same file, or NULL.
static const struct destination *rival_of(const struct destination *destination)
{
    for (const struct destination *other = destinations; other < destination; other++)
        if (other->pattern && files_collide(other->path, destination->path))
            return other;
    return NULL;
}

static void turn_to_default_name(struct destination *destination, const struct destination *rival)
{
    const struct file_format *format = destination->format;
    const char *asked = destination->pattern;
    destination->pattern = format->default_name;
    destination->announced_by = getpid();
    destination->complained = false;
    (void)expand(destination);
    if (rival)
        say("%s=%.400s is also the file of %s; using %.400s", format->variable, asked, rival->format->variable,
            destination->path);
    else
        say("%s=%.400s is not an earlier %s, and is left alone; using %.400s", format->variable, asked, format->noun,
            destination->path);
}

// Calls `attempt` on the file, or on the default name if the file must be left alone. Returns whether it succeeded.
static bool try_destination(struct destination *destination, int (*attempt)(struct destination *))
{
    int error = expand(destination);
    const struct destination *rival = error ? NULL : rival_of(destination);
    if (!error)
        error = rival ? FOREIGN_FILE : attempt(destination);
    if (error == FOREIGN_FILE && !has_default_name(destination)) {
        turn_to_default_name(destination, rival);
        return try_destination(destination, attempt);
    }
    if (error && !destination->complained)
        say("cannot write %s=%.800s: %s", destination->format->variable, destination->pattern,
            error_texts[error == FOREIGN_FILE ? EEXIST
                        : error > EHWPOISON   ? EIO
                                              : error]);
    destination->complained |= error != 0;
    return !error;
}

static int check_file(struct destination *destination)
{
    char *path = destination->path, *slash = strrchr(path, '/');
    if (!file_may_be_replaced(path, destination->format->opening))
        return FOREIGN_FILE;
    long result = system_call(SYS_access, (long)path, W_OK, 0, 0);
    if (result == -ENOENT && slash) {
        char initial = slash[1];
        slash[1] = '\0';
        result = system_call(SYS_access, (long)path, W_OK, 0, 0);
        slash[1] = initial;
    }
    return (int)-result;
}

void destination_prepare(enum file_kind kind, const char *pattern)
{
    struct destination *destination = &destinations[kind];
    if (!pattern)
        return;
    for (int error = 1; error <= EHWPOISON; error++)
        error_texts[error] = strerror(error);
    error_texts[ETIME] = "it is stuck, and a signal has ended the run"; // see ending.c
    destination->format = &file_formats[kind];
    destination->pattern = option_is_yes(pattern) ? destination->format->default_name : pattern;
    if (!getcwd(destination->directory, sizeof destination->directory))
        destination->directory[0] = '\0';
    try_destination(destination, check_file);
}

static void flush(struct output *output)
{
    for (size_t done = 0; done < output->used && !output->error;) {
        long written =
            system_call(SYS_write, output->file, (long)(output->buffer + done), (long)(output->used - done), 0);
        if (written > 0) {
            done += (size_t)written;
            bytes_written += (uint64_t)written;
        } else if (written != -EINTR) {
            output->error = written ? (int)-written : EIO;
        }
    }
    output->used = 0;
}

static int write_to(long file, output_writer *write_contents)
{
    static struct output output;
    output.file = file;
    output.error = 0;
    write_contents(&output);
    flush(&output);
    return output.error;
}

uint64_t outputs_bytes_written(void)
{
    return bytes_written;
}

void outputs_abandon(void)
{
    system_call(SYS_ftruncate, unfinished_file, 0, 0, 0);
}

static int replace_contents(const struct destination *destination, long file)
{
    // Of processes that share a name, the last leaves a whole file. Some file systems have no locks.
    if (system_call(SYS_flock, file, LOCK_EX, 0, 0) == -ETIME)
        return ETIME;
    // The program may have written a file of that name since check_file looked.
    if (!file_may_be_replaced(destination->path, destination->format->opening))
        return FOREIGN_FILE;
    system_call(SYS_ftruncate, file, 0, 0, 0);
    unfinished_file = file;
    int error = write_to(file, destination->write_contents);
    if (error)
        outputs_abandon();
    unfinished_file = -1;
    return error;
}

static int write_file(const struct destination *destination)
{
    int stream = file_standard_stream(destination->path);
    if (stream >= 0)
        return write_to(stream, destination->write_contents);
    // O_NONBLOCK: a pipe that nobody reads is an error, not a hang.
    long file = system_call(SYS_open, (long)destination->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666, 0);
    if (file < 0)
        return (int)-file;
    system_call(SYS_fcntl, file, F_SETFL, 0, 0);
    int error = replace_contents(destination, file);
    long closed = system_call(SYS_close, file, 0, 0, 0);
    return error ? error : (int)-closed;
}

// A failed write can raise these signals, which would change how the program ends.
static int write_without_signals(struct destination *destination)
{
    uint64_t raised = 1UL << (SIGPIPE - 1) | 1UL << (SIGXFSZ - 1), before = 0;
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&raised, (long)&before, sizeof raised);
    int error = write_file(destination);
    if (error == EPIPE || error == EFBIG)
        system_call(SYS_rt_sigtimedwait, (long)&raised, 0, (long)&(struct timespec){0}, sizeof raised);
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof before);
    return error;
}

// A reader takes the closing of a pipe for the end, so one that takes several outputs must stay open between them.
// Returns a descriptor, or a negative number.
static long hold_shared_pipe(void)
{
    for (const struct destination *one = destinations; one < destinations + FILE_KINDS; one++)
        for (const struct destination *other = destinations; other < one; other++)
            if (one->pattern && other->pattern && files_are_one_pipe(one->path, other->path))
                return system_call(SYS_open, (long)one->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK, 0, 0);
    return -1;
}

void destinations_write(output_writer *const writers[FILE_KINDS])
{
    long shared_pipe = hold_shared_pipe();
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        struct destination *destination = &destinations[kind];
        destination->write_contents = writers[kind];
        if (!destination->pattern || !writers[kind] || !try_destination(destination, write_without_signals))
            continue;
        if (has_default_name(destination) && destination->announced_by != getpid())
            say("the %s is in %.800s", destination->format->noun, destination->path);
    }
    if (shared_pipe >= 0)
        system_call(SYS_close, shared_pipe, 0, 0, 0);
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
