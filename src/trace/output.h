// Writing a file at exit, without stdio: the program's streams may be locked, and its locale must not shape numbers.
#pragma once

#include "base/compiler.h"

#include <limits.h>

// A file that a setting asks for.
struct destination {
    const char *variable;
    const char *pattern;      // the setting's value; NULL if the file is not wanted
    char directory[PATH_MAX]; // where the process was at the start, for a relative pattern
    bool complained;
};

struct output;

// Says at once if the file cannot be written, rather than after a long run.
void destination_prepare(struct destination *destination, const char *variable, const char *pattern);
// A failure gets one line, and leaves no partial text behind.
void destination_write(struct destination *destination, void (*write_contents)(struct output *));

// For short pieces, of at most 511 bytes.
void put(struct output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The text must be clean (text.h).
void put_json_string(struct output *output, const char *text);
// The inside of a quoted Graphviz label.
void put_dot_text(struct output *output, const char *text);

// For put: a number of thousandths, with three decimals.
#define DECIMAL "%lu.%03lu"
#define THOUSANDTHS(value) (unsigned long)((value) / 1000), (unsigned long)((value) % 1000)
