/* Clocks, seeded random numbers and summaries for the examples and the benchmarks. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void sleep_for(double seconds)
{
    if (seconds <= 0)
        return;
    time_t whole = (time_t)seconds;
    struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
    nanosleep(&span, NULL);
}

/* A bijection that spreads every bit over the word (SplitMix64's output function). */
static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

static inline uint64_t random_next(uint64_t *state)
{
    *state += 0x9e3779b97f4a7c15;
    return scramble(*state);
}

/* Uniform in [0, 1). */
static inline double random_fraction(uint64_t *state)
{
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

struct summary {
    double mean, median, p99;
};

static inline int compare_samples(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Sorts the samples, of which there must be at least one. Percentiles are by nearest rank. */
static inline struct summary summarise(double *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += samples[i];
    qsort(samples, count, sizeof *samples, compare_samples);
    return (struct summary){sum / (double)count, samples[(count - 1) / 2], samples[(count * 99 - 1) / 100]};
}
