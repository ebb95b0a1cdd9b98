/* Two ways to aim urgent tasks at running ones. The primary thread sends them; each other thread runs a victim.
 *
 * The harness waits in raw system calls, which libulmt takes for the program's own code. So it binds no task, and it
 * can be preempted anywhere. Only the sender blocks, since a blocked thread gets no signal. */
#ifndef STORM_H
#define STORM_H

#include "check.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { STORM_MOST_VICTIMS = 64, STORM_ROUNDS = 2000 };

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Runs those that the arguments name. The list ends with a null name. */
int storm_main(int argc, char **argv, const struct scenario *scenarios);

/* The victims repeat `step` until so many urgent tasks have run, one after another, which takes as many preemptions.
 * Prints the median delay of the urgent tasks. `urgent` may be null, here and below. */
void storm_rain(void (*step)(int victim), void (*urgent)(void), int count);

/* In each round, new victims run until all are in storm_expose, and then as many urgent tasks are created. */
void storm_duel(void (*victim)(int victim), void (*urgent)(void), int rounds);
/* Returns, after any signal for them has arrived, whether an urgent task ran on this thread meanwhile. */
bool storm_expose(int victim);
/* Holds the thread until this round's urgent tasks have ended: a hang, unless a victim is preempted. */
void storm_await_urgent(void);

/* With two threads: in each round the victim starts a call that sleeps in the kernel, then an urgent task is created,
 * and then `wake` is called. */
void storm_ambush(void (*victim)(int victim), void (*wake)(void), int rounds);
void storm_about_to_sleep(void);
void storm_await_sleeper(int round);
/* The same for a call that never sleeps: the victim reads from storm_endless_zeros, which ends after the urgent task
 * has been created. The victim closes the file. */
void storm_intercept(void (*victim)(int victim), int rounds);
int storm_endless_zeros(void);
bool storm_urgent_has_run(void);

/* A counter to wait on. */
struct tally {
    int value;
};
void tally_add(struct tally *tally);
int tally_read(const struct tally *tally);
void tally_await(struct tally *tally, int least);

long storm_system_call(long number, long a, long b, long c, long d);
/* Tells threads apart without asking libc. */
uintptr_t storm_thread(void);
void storm_spin(int turns);
double storm_seconds(void);

#ifdef __cplusplus
}
#endif
#endif
