// One run of a program, for `ulmt compare`. Every run gets the same standard input.
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct trial {
    double nanoseconds, cpu_nanoseconds;
    int status; // as from wait
    bool timed_out;
    FILE *output;
};

struct trial_plan {
    char **program;
    bool with_libulmt;
    const char *statistics; // a file for them, or NULL
    double timeout_seconds; // 0 for none
};

struct trial run_trial(struct trial_plan plan);
