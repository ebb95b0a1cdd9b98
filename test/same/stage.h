// Programs that are right on libgomp, in three forms: plain, with untied tasks, and with priorities.
//
// Most scenarios give each thread a pair of tasks. The first creates a newcomer, which on libgomp starts only once some
// first task has ended. Where libulmt may set the first task aside, the stage waits until it has, so no timing decides
// whether the scenario tests anything.
#pragma once

#include "sched/scenario.h"

#include <stdint.h>

enum { MOST_THREADS = 64, URGENT = 3 };
enum { LINGER_CYCLES = 50 * 1000 * 1000 }; // about 20 ms

static enum form { PLAIN, UNTIED, PRIORITIES } form;

int ulmt_is_active(void) __attribute__((weak));

static inline bool tasks_are_set_aside(void)
{
    return ulmt_is_active && form != PLAIN;
}

// Arguments: a scenario and a form.
static inline int run_in_form(int argc, char **argv, const struct scenario *scenarios, size_t count)
{
    static const char *const forms[] = {[PLAIN] = "plain", [UNTIED] = "untied", [PRIORITIES] = "priorities"};
    CHECK(argc == 3);
    for (; strcmp(argv[2], forms[form]) != 0; form++)
        CHECK(form != PRIORITIES);
    bool is_preloaded = getenv("LD_PRELOAD");
    int status = run_scenario(argv[1], scenarios, count);
    CHECK(!is_preloaded || (ulmt_is_active && ulmt_is_active()));
    return status;
}

// The priority counts only in the form that has priorities.
static inline void start(void (*body)(int), int argument, int priority)
{
    if (form == UNTIED) {
#pragma omp task untied
        body(argument);
    } else {
#pragma omp task priority(form == PRIORITIES ? priority : 0)
        body(argument);
    }
}

// Unseen by libulmt, which takes it for the program's own code.
static inline long raw_call(long number, long a, long b, long c, long d)
{
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
}

// As spin_until, for more threads than processors.
static inline void compute_until(atomic_int *counter, int least)
{
    while (*counter < least)
        raw_call(SYS_sched_yield, 0, 0, 0, 0);
}

// As linger, but it keeps the thread busy, and ends early if the flag is set.
static inline void compute_a_while(atomic_int *flag)
{
    for (uint64_t end = __builtin_ia32_rdtsc() + LINGER_CYCLES; !*flag && __builtin_ia32_rdtsc() < end;)
        raw_call(SYS_sched_yield, 0, 0, 0, 0);
}

static struct pair {
    atomic_int has_newcomer, is_released;
    atomic_long kept_thread;
    int pipe[2];
    FILE *input; // the pipe's reading end
} pairs[MOST_THREADS];

static atomic_int first_tasks, ended_newcomers;
static void (*newcomer_of_pairs)(int pair);

static inline void run_newcomer(int pair)
{
    for (int other = 0; other < omp_get_num_threads(); other++)
        CHECK(pairs[other].kept_thread != secret_thread_id());
    pairs[pair].has_newcomer = 1;
    newcomer_of_pairs(pair);
    ended_newcomers++;
}

// Not before every thread is busy, so that none is free to come to the rescue.
static inline void start_newcomer(int pair)
{
    first_tasks++;
    compute_until(&first_tasks, omp_get_num_threads());
    start(run_newcomer, pair, URGENT);
}

// For a first task that may or may not be set aside.
static inline void offer_thread(int pair)
{
    start_newcomer(pair);
    if (form == PRIORITIES)
        compute_a_while(&pairs[pair].has_newcomer);
    else
        linger();
}

// For one that has state in its thread: it stays there, and alone.
static inline void keep_thread(int pair)
{
    pairs[pair].kept_thread = secret_thread_id();
    offer_thread(pair);
    CHECK_EQ(atomic_exchange(&pairs[pair].kept_thread, 0), secret_thread_id());
}

// For one that owns nothing.
static inline void be_set_aside(int pair)
{
    if (!tasks_are_set_aside()) {
        offer_thread(pair);
        return;
    }
    start_newcomer(pair);
    while (form == UNTIED && !pairs[pair].has_newcomer)
        usleep(5000);
    compute_until(&pairs[pair].has_newcomer, 1);
}

// Inside libc, where no wrapper sees the wait. The first task can only go on on another thread.
static inline void await_release(int pair)
{
    CHECK_EQ(getc(pairs[pair].input), '7');
}

static inline void release_newcomer(int pair)
{
    pairs[pair].is_released = 1;
    CHECK_EQ(write(pairs[pair].pipe[1], "7\n", 2), 2);
}

// For all threads of a region, once. It has no barrier before the tasks: libgomp may hand one to a thread that is still
// leaving a barrier, which would then be missing from the rest of the region.
static inline void pair_up(void (*first)(int pair), void (*newcomer)(int pair))
{
#pragma omp single
    {
        first_tasks = ended_newcomers = 0;
        newcomer_of_pairs = newcomer;
        for (int number = 0; number < omp_get_num_threads(); number++) {
            struct pair *pair = &pairs[number];
            *pair = (struct pair){0};
            CHECK(pipe(pair->pipe) == 0 && (pair->input = fdopen(pair->pipe[0], "r")));
            start(first, number, 0);
        }
    }
    CHECK_EQ(ended_newcomers, omp_get_num_threads());
    struct pair *pair = &pairs[omp_get_thread_num()];
    CHECK(fclose(pair->input) == 0 && close(pair->pipe[1]) == 0);
}

static inline void run_pairs(void (*first)(int pair), void (*newcomer)(int pair))
{
#pragma omp parallel
    pair_up(first, newcomer);
}

static inline void do_nothing(int unused)
{
    (void)unused;
}
