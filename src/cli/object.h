// What `ulmt check` learns from ELF files. None of their code is run.
#pragma once

#include "preempt/object_rules.h"

struct import {
    const char *name;
    const char *version; // "" if it has none
};

struct object {
    const char *path;
    const char *name; // of the file, as clean text
    struct import *imports;
    const char **needs; // the libraries that it names
    size_t import_count, need_count;
    const char *stack_checker; // the runtime in it that checks each thread's stack, or null
    enum tls_use tls;
    bool is_native;       // for x86-64
    bool has_interpreter; // it names a loader
    bool has_auditor;     // it names a library for the loader itself to run
    bool defines_libgomp; // its entry points
    bool defines_libomp;  // LLVM's or Intel's
    bool defines_malloc, defines_new, defines_throw;
    bool has_tls_segment;
    bool has_body_without_frames; // an outlined function lacks unwind information; never known of a stripped file
};

struct program {
    struct object *objects; // the file asked for, then its libraries in the loader's order
    size_t count;
    const char **missing; // libraries that the loader does not find
    size_t missing_count;
};

// Fails, saying why, unless the file is a whole ELF program or library.
struct object object_read(const char *path);
// Appends the libraries of the first object.
void program_add_libraries(struct program *program);
