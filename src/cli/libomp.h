// Running a program that GCC built on LLVM's libomp, which has libgomp's entry points too.
#pragma once

#include "cli/trial.h"

// Changes the plan so that the loader finds libomp in libgomp's place, and runs it once to make sure. `file` is NULL
// for the installed library. Returns the library's path, or fails, saying why.
const char *move_to_libomp(struct trial_plan *plan, const char *file);
