// Writing a file at the end of the run, perhaps in a signal handler. Without stdio: the program's streams may be
// locked, and its locale must not shape numbers.
#pragma once

#include "trace/files.h"

struct output;
typedef void output_writer(struct output *output);

// Takes a setting's value, or NULL if the file is not wanted. Says at once what is wrong with the file, rather than
// after a long run. An output that would destroy a file goes to its default name instead.
void destination_prepare(enum file_kind kind, const char *pattern);
// Writes each wanted file that has a writer. A failure gets one line, and leaves no partial text behind.
void destinations_write(output_writer *const writers[FILE_KINDS]);

// For a handler that has interrupted that. The second empties the file that is being written.
uint64_t outputs_bytes_written(void);
void outputs_abandon(void);

// For short pieces, of at most 511 bytes.
void put(struct output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The text must be clean (text.h).
void put_json_string(struct output *output, const char *text);
// The inside of a quoted Graphviz label.
void put_dot_text(struct output *output, const char *text);

// For put: a number of thousandths, with three decimals.
#define DECIMAL "%lu.%03lu"
#define THOUSANDTHS(value) (unsigned long)((value) / 1000), (unsigned long)((value) % 1000)
