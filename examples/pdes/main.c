/*
 * An optimistic discrete-event simulation in which a straggler interrupts the event that it has invalidated, as in
 * Silvestri's thesis "Micro-Threading". Every run must end in the same state as a sequential one.
 */
#include <stdio.h>
#include <ulmt.h>

#include "pdes/phold.h"
#include "support/program.h"

enum { ROUNDS = 5 };

static const char usage[] = "usage: pdes [--end-time T]\n"
                            "Simulates until T (150), five times with interrupts off and five with them on.";

static struct outcome simulate_sequentially(double end_time)
{
    struct outcome outcome = {0};
    struct event pending[TOKENS];
    for (int token = 0; token < TOKENS; token++)
        pending[token] = first_event(token);
    for (;; outcome.committed++) {
        struct event *event = pending;
        for (int token = 1; token < TOKENS; token++)
            if (is_before(&pending[token], event))
                event = &pending[token];
        if (event->time >= end_time)
            return outcome;
        uint64_t *state = &outcome.states[event->process];
        *state ^= event->payload;
        for (int left = steps_of(event); left > 0; left--)
            *state = compute_step(*state);
        *event = next_event(event, *state);
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    double end_time = 150;
    while (*++argv) {
        if (strcmp(*argv, "--end-time") == 0)
            end_time = parse_real("--end-time", flag_value(&argv), 1, 1e6);
        else if (strcmp(*argv, "--help") == 0)
            return puts(usage) < 0;
        else
            reject_argument(*argv);
    }
    if (ulmt_interrupt_source() == ULMT_SOURCE_NONE)
        warnx("interrupts are off, so no event will be cut short");

    double start = seconds_now(), seconds[2][ROUNDS], medians[2];
    struct outcome expected = simulate_sequentially(end_time), outcomes[2] = {0};
    printf("sequential: %ld events in %.3f s\n", expected.committed, seconds_now() - start);
    for (int round = 0; round < ROUNDS; round++) {
        for (int on = 0; on < 2; on++) {
            start = seconds_now();
            simulate_optimistically(end_time, on, &outcomes[on]);
            seconds[on][round] = seconds_now() - start;
            if (memcmp(outcomes[on].states, expected.states, sizeof expected.states) != 0 ||
                outcomes[on].committed != (round + 1) * expected.committed)
                errx(EXIT_FAILURE, "the result differs from that of the sequential run");
        }
    }
    puts("interrupts   median s   undone   doomed while running   cut short");
    for (int on = 0; on < 2; on++) {
        medians[on] = summarise(seconds[on], ROUNDS).median;
        printf("%10s %10.3f %8ld %22ld %11ld\n", on ? "on" : "off", medians[on], outcomes[on].undone / ROUNDS,
               outcomes[on].doomed / ROUNDS, outcomes[on].interrupted / ROUNDS);
    }
    printf("speed with interrupts: %+.1f%%; all runs equal the sequential one\n", 100 * (medians[0] / medians[1] - 1));
    return 0;
}
