// Finding the OpenMP runtime that the program would use without libulmt.
#pragma once

#include "loader/runtime.h"
#include "sched/team/gomp_state.h"

enum runtime_kind {
    RUNTIME_LIBGOMP,
    RUNTIME_OLD_LIBGOMP, // before OpenMP 4.0
    RUNTIME_ODD_LIBGOMP, // its thread-local variables cannot be swapped
    RUNTIME_LIBOMP,      // LLVM's or Intel's
    RUNTIME_OTHER,       // has no GOMP entry points: another compiler's, or stubs
};

// Fills the table, with null for what the runtime lacks. Loads libgomp if the
// process has no runtime. If `needed` is given, prefers a runtime that defines it.
enum runtime_kind discover_runtime(any_function functions[EXPORT_COUNT], const char *needed);
// Of the runtime that has this function.
struct gomp_storage discover_storage(any_function get_thread_num);
// Whether that definition of a function is some OpenMP runtime's.
bool discover_is_runtimes(const char *name, const void *address);
// Null if there is no libgomp, or if the one that was loaded first lacks it. Decides nothing.
void *discover_in_first_libgomp(const char *name);
// A function that the chosen runtime lacks, from any other. Ends the program if there is none.
any_function discover_function(enum export_id id);
// Before a dlclose: a plug-in may go, but the threads and the functions of a runtime that is in use must stay.
void discover_keep_runtimes(void);
