// Names from a program, as `status` and `report` show them.
#pragma once

#include <stdbool.h>

bool starts_with(const char *text, const char *prefix);

// Clean text for a symbol, or for a name in one of libulmt's files: "app::Solver::run._omp_fn.0" without parameters or
// template arguments, "module::procedure", "critical(name)". Any other text stays as it is.
char *readable_name(const char *name);

// As strcmp: "thread 2", "thread 10", and then those without a number.
int compare_thread_names(const char *left, const char *right);
