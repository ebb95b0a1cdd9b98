// What the wrappers of descriptors share with those of stdio. None of it touches errno.
#pragma once

#include "interpose/libc/slices.h"

// A pipe or a stream socket.
bool file_is_stream(int file);
// Whether a call would wait, without a limit, until poll reports the event.
bool file_would_wait(int file, short event);
// Returns as the system call does.
long file_poll(int file, short event, struct timespec length);
