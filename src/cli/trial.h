// One run of a program, for `ulmt compare`. Every run gets the same standard input.
#pragma once

#include "cli/launch.h"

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
    const char *runtime;
    struct loading loading;
    const char *variable, *value; // one more for its environment, or NULL
    FILE *errors;                 // takes its standard error, or NULL
    double timeout_seconds;       // 0 for none
};

struct trial run_trial(struct trial_plan plan);
// False after a timeout or a signal, and for a status by which a shell or the loader reports a signal or a failed
// start.
bool ran_to_its_end(const struct trial *trial);
bool end_alike(const struct trial *one, const struct trial *other);
const char *ending_of(const struct trial *trial);
