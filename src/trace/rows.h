// Small numbers for the things that are counted: task constructs, priorities and locks. All threads agree on them,
// and each thread indexes its own sums by them. What does not fit shares OVERFLOW_ROW.
#pragma once

#include "base/compiler.h"

enum { OVERFLOW_ROW = 0, PRIORITY_ZERO_ROW = 1, CONSTRUCT_ROWS = 4096, PRIORITY_ROWS = 512, LOCK_ROWS = 512 };

uint16_t construct_row(void (*function)(void *));
uint16_t priority_row(int priority);
uint16_t lock_row(const void *lock);
// NULL for OVERFLOW_ROW.
const void *construct_function(unsigned row);

// For the writing of files, on one thread. The names are clean text (text.h).
const char *construct_name(unsigned row);
int priority_of_row(unsigned row);
const char *lock_name(unsigned row, char *buffer, size_t size);
