// Heap memory for the library's records. Running out ends the program with one line. Release with free().
#pragma once

#include "base/compiler.h"

void *allocate_aligned(size_t size, size_t alignment) __attribute__((malloc, returns_nonnull));
// On a cache line's boundary.
void *allocate_zeroed(size_t size) __attribute__((malloc, returns_nonnull));
// Zeroed, on a cache line's boundary, and never freed: a late reader finds a record of the same type.
void *allocate_lasting(size_t size) __attribute__((malloc, returns_nonnull));
