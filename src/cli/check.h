// The parts of `ulmt check`.
#pragma once

#include "cli/object.h"

// Prints one line. The topic is shown once for a run of findings.
void finding(const char *topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool object_imports(const struct object *object, const char *prefix);
// Among the libraries that it names; their count if none starts so.
size_t object_position_of(const struct object *object, const char *prefix);
void check_preemption(const struct program *program);
void check_machine(void);
