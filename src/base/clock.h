#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t clock_now_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

// Nanoseconds on CLOCK_MONOTONIC. Every deadline in the library is in these terms.
static inline uint64_t clock_now(void)
{
    return clock_now_on(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(uint64_t nanoseconds)
{
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / SECOND), .tv_nsec = (long)(nanoseconds % SECOND)};
}

static inline uint64_t earlier_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t later_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

// In nanoseconds. Centuries count as a century.
static inline uint64_t clock_length(const struct timespec *time)
{
    return earlier_of((uint64_t)time->tv_sec, UINT32_MAX) * SECOND + (uint64_t)time->tv_nsec;
}

// 0 if it has passed.
static inline uint64_t clock_until(uint64_t deadline)
{
    return deadline - earlier_of(deadline, clock_now());
}

// Rounded up.
static inline uint64_t clock_milliseconds(uint64_t nanoseconds)
{
    return (nanoseconds + MILLISECOND - 1) / MILLISECOND;
}
