// What is known of the run as a whole, for the writers of files.
#pragma once

#include "trace/output.h"

enum { LONGEST_REASON = 400 };

struct run_facts {
    _Atomic(const char *) source;
    atomic_bool stood_down;
    char reason[LONGEST_REASON];
    _Atomic uint64_t peak_stacks;
    uint64_t began, ended; // in ticks
    double nanoseconds_per_tick;
    const char *signal; // the name of the one that has ended the run, or NULL
    char program[NAME_MAX + 1];
};

extern HIDDEN struct run_facts run_facts;

static inline uint64_t nanoseconds(uint64_t ticks)
{
    return (uint64_t)((double)ticks * run_facts.nanoseconds_per_tick);
}

bool process_has_something_to_write(void);
// Once. With the number of a signal, this is safe in its handler.
void process_write_outputs(int signal);

void write_statistics(struct output *output);
void say_summary(void);
void write_timeline(struct output *output);
void write_graph(struct output *output);
