// What main.c needs of a generator of random programs, and what the generators share.
#pragma once

#include "check.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MOST_THREADS = 64 };

// Once, before the first program.
void prepare_programs(void);
// Returns how many tasks ran.
unsigned run_program(uint64_t seed, int most_threads);

// SplitMix64.
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline unsigned below(uint64_t *state, unsigned limit)
{
    return (unsigned)(next_random(state) % limit);
}

static inline bool chance(uint64_t *state, unsigned percent)
{
    return below(state, 100) < percent;
}

// Half of the time 0. Leaving whole features out finds faults that a mixture of everything hides.
static inline unsigned sometimes(uint64_t *state, unsigned most)
{
    return chance(state, 50) ? 1 + below(state, most) : 0;
}

static inline int draw_team_size(uint64_t *state, int most_threads)
{
    unsigned draw = below(state, 100), widest = draw < 70 ? 3 : draw < 95 ? 8 : MOST_THREADS;
    return 1 + (int)(below(state, widest) % (unsigned)most_threads);
}

// Long enough to be interrupted, with values in integer and vector registers that a bad switch would spoil.
static inline void compute(uint64_t rounds)
{
    uint64_t whole = 0;
    double real = 0;
    for (uint64_t i = 0; i < rounds; i++) {
        whole += i;
        real += (double)i;
        __asm__ volatile("" : "+r"(whole), "+x"(real));
    }
    CHECK(whole == rounds * (rounds - 1) / 2 && real == (double)whole);
}
