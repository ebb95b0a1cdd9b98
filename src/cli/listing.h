// The libraries of a program, as the system's loader finds them: its rules are too many to restate. In tracing mode it
// maps files but runs none of their code, and we call the system's, never the one that the file names.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Returns what the loader has printed: a line for each library, or why it has failed.
FILE *list_libraries(const char *path, bool *has_failed);
// Whether a line of that list starts so. False for anything but a dynamically linked program, such as a script.
bool program_needs(const char *path, const char *prefix);
