// Which file an output may go to. The library and the `ulmt` command share these rules.
//
// A file is judged by how it opens, not by its name or mode: a script, a source and a program's input have nothing in
// common but that we did not write them, and some file systems mark every file executable.
#pragma once

#include "base/compiler.h"

#include <limits.h>

enum file_kind { FILE_STATISTICS, FILE_TIMELINE, FILE_GRAPH, FILE_KINDS };

struct file_format {
    const char *variable;
    const char *noun;
    const char *opening;      // of every version of the format, for file_may_be_replaced
    const char *default_name; // a pattern, for file_expand
};

extern HIDDEN const struct file_format file_formats[FILE_KINDS];

// Replaces %p, %r and %%. The directory may be empty. Returns an error number, or 0.
int file_expand(const char *directory, const char *pattern, char path[PATH_MAX]);

// Standard output's or error's descriptor if the path leads there, else -1. Write to that, and truncate nothing.
int file_standard_stream(const char *path);

// False if writing there would destroy anything but an earlier output, which begins with `opening`.
// A * in that stands for any part of one line.
bool file_may_be_replaced(const char *path, const char *opening);

// Whether an output to one path would replace an output to the other. The file need not exist yet.
bool files_collide(const char *first, const char *second);
bool files_are_one_pipe(const char *first, const char *second);
