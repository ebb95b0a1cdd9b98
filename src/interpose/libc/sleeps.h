#pragma once

#include "base/clock.h"

#include <stdbool.h>

static inline bool timespec_is_valid(const struct timespec *time)
{
    return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < (long)SECOND;
}

// As nanosleep, on a thread of a team.
int sleep_for(const struct timespec *length, struct timespec *left);
