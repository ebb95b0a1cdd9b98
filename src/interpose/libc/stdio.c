// libc fills a stream's buffer by a call that no wrapper sees, and under the stream's lock. So a task that would wait
// there for its first byte waits here instead, and the real call is then made unchanged.
#define __NO_INLINE__ 1 // or stdio.h defines getline

#include "interpose/libc/io.h"

#include <poll.h>
#include <stdio.h>
#include <stdio_ext.h>

char *__fgets_chk(char *line, size_t room, int size, FILE *stream);
size_t __fread_chk(void *data, size_t room, size_t size, size_t count, FILE *stream);

enum { HAS_DESCRIPTOR = 0x2000 }; // glibc's flag; without it, _fileno may never have been set

ALWAYS_INLINE bool is_drained(const FILE *stream)
{
    return __atomic_load_n(&stream->_IO_read_ptr, __ATOMIC_RELAXED) >=
           __atomic_load_n(&stream->_IO_read_end, __ATOMIC_RELAXED);
}

// Not so if it has ended, or has characters set aside by ungetc, or if libc would first flush output: the stream's own
// or, unless it is fully buffered, a prompt on stdout.
static bool would_begin_by_reading(FILE *stream)
{
    return is_drained(stream) && !(stream->_flags & (_IO_EOF_SEEN | _IO_ERR_SEEN)) && !stream->_IO_save_base &&
           stream->_mode <= 0 && __freadable(stream) && !__fpending(stream) && !__flbf(stream) &&
           __fbufsize(stream) != 1;
}

// Only libc can make the call fail with EINTR, so the wait is left to it if the program may be counting on that.
static void await_input(FILE *stream)
{
    int file = stream->_flags & HAS_DESCRIPTOR ? stream->_fileno : -1;
    if (!blocking_would_strand() || file < 0 || !would_begin_by_reading(stream) || !file_would_wait(file, POLLIN) ||
        !file_is_stream(file) || program_wants_interruptions())
        return;
    // Another reader of the stream may fill its buffer meanwhile.
    for (struct slices slices = {.deadline = NEVER}; next_slice(&slices) && would_begin_by_reading(stream);)
        if (BRIEFLY(file_poll(file, POLLIN, slices.length)) > 0)
            return;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP_READ(type, name, parameters, arguments, wants_input)                                                      \
    NEVER_INLINE static type await_then_##name parameters                                                              \
    {                                                                                                                  \
        await_input(stream);                                                                                           \
        return REAL(name) arguments;                                                                                   \
    }                                                                                                                  \
    WRAPPER type name parameters                                                                                       \
    {                                                                                                                  \
        if ((wants_input) && unlikely(is_drained(stream)) && IS_WATCHED())                                             \
            return await_then_##name arguments;                                                                        \
        return REAL(name) arguments;                                                                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP_READ(char *, fgets, (char *line, int size, FILE *stream), (line, size, stream), size > 1)
WRAP_READ(char *, __fgets_chk, (char *line, size_t room, int size, FILE *stream), (line, room, size, stream), size > 1)
WRAP_READ(ssize_t, getline, (char **line, size_t *room, FILE *stream), (line, room, stream), line && room)
WRAP_READ(ssize_t, getdelim, (char **line, size_t *room, int end, FILE *stream), (line, room, end, stream), line && room)
WRAP_READ(ssize_t, __getdelim, (char **line, size_t *room, int end, FILE *stream), (line, room, end, stream),
          line && room)
WRAP_READ(size_t, fread, (void *data, size_t size, size_t count, FILE *stream), (data, size, count, stream),
          size && count)
WRAP_READ(size_t, __fread_chk, (void *data, size_t room, size_t size, size_t count, FILE *stream),
          (data, room, size, count, stream), size && count)
// clang-format on
