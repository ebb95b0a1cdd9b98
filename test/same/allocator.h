#pragma once

#include <stddef.h>

enum { SLOW_SIZE = 12345 };

extern void (*while_allocating)(void);

#ifdef REPLACES_NEW
void *allocate(size_t size) __asm__("_Znwm");
#else
void *allocate(size_t size) __asm__("malloc");
#endif
