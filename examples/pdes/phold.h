/* The PHOLD model: a fixed population of tokens hops between processes. Each event makes the token's next one. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "support/computation.h"

enum { PROCESSES = 6, TOKENS = 12, MEAN_STEPS = 400 };

struct event {
    double time;
    int process, token;
    uint64_t payload;
};

static inline bool is_before(const struct event *a, const struct event *b)
{
    return a->time < b->time || (a->time == b->time && a->token < b->token);
}

static inline struct event first_event(int token)
{
    return (struct event){.time = 0.1 * token, .process = token % PROCESSES, .token = token, .payload = token};
}

/* An event is this many calls of compute_step, on its payload and its process's state. */
static inline int steps_of(const struct event *event)
{
    return 1 + (int)(scramble(event->payload) % (2 * MEAN_STEPS));
}

/* Where the token goes depends on the new state, so one event out of order changes all that follows. */
static inline struct event next_event(const struct event *event, uint64_t state)
{
    struct event next = {.token = event->token};
    next.time = event->time + 1e-6 - log(1 - random_fraction(&state));
    next.process = (int)(random_next(&state) % PROCESSES);
    next.payload = random_next(&state);
    return next;
}

struct outcome {
    uint64_t states[PROCESSES];
    long committed, undone, doomed, interrupted;
};

/* Runs the events before `end_time` on all threads, and adds to the outcome's counts. */
void simulate_optimistically(double end_time, bool interrupts, struct outcome *outcome);
