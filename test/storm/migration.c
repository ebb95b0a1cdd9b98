// A tied task is preempted on one thread and resumed on another, which keeps its own signal mask and stack.
#include "storm.h"

#include <errno.h>
#include <omp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { THREADS = 3 };

static struct tally started, urgent_started, resumed, ended;
static char handler_stacks[THREADS][1 << 16];
static uintptr_t threads[THREADS];

static void mark_thread(void)
{
    int number = omp_get_thread_num();
    threads[number] = storm_thread();
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGRTMIN + number);
    CHECK(pthread_sigmask(SIG_SETMASK, &mask, NULL) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = handler_stacks[number], .ss_size = sizeof *handler_stacks}, NULL) == 0);
}

static void check_marks(void)
{
    int number = 0;
    while (number < THREADS && threads[number] != storm_thread())
        number++;
    if (number == THREADS) // a spare, on a machine so busy that the idle thread came late
        return;
    uint64_t mask = 0;
    stack_t stack = {0};
    storm_system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&mask, sizeof mask);
    storm_system_call(SYS_sigaltstack, 0, (long)&stack, 0, 0);
    CHECK(mask == UINT64_C(1) << (SIGRTMIN + number - 1) && stack.ss_sp == handler_stacks[number]);
}

static void moves(int round)
{
    uintptr_t first = storm_thread();
    tally_add(&started);
    tally_await(&urgent_started, round);
    while (storm_thread() == first)
        continue;
    check_marks();
    tally_add(&resumed);
}

static void await_move(int round)
{
    tally_await(&resumed, round);
}

// As compilers do, it asks for errno's address once, and keeps that in a register or in its frame.
static void keeps_errno(int round)
{
    uintptr_t first = storm_thread();
    volatile int *in_register = &errno, *volatile in_frame = in_register;
    __asm__("" : "+r"(in_register));
    *in_register = round;
    tally_add(&started);
    while (storm_thread() == first)
        continue;
    CHECK(*in_register == round && *in_frame == round);
    CHECK(close(-1) == -1 && *in_register == EBADF && *in_frame == EBADF);
    tally_add(&resumed);
}

// The filler keeps the third thread busy until the urgent task has displaced the other one.
static void run_round(int round, void (*displaced)(int), void (*urgent)(int))
{
#pragma omp task priority(9)
    {
        tally_add(&started);
        tally_await(&urgent_started, round);
    }
    tally_await(&started, 2 * round - 1);
#pragma omp task
    {
        displaced(round);
        tally_add(&ended);
    }
    tally_await(&started, 2 * round);
#pragma omp task priority(5)
    {
        tally_add(&urgent_started);
        urgent(round);
        tally_add(&ended);
    }
    tally_await(&ended, 2 * round);
}

static void run(void (*displaced)(int), void (*urgent)(int), int rounds)
{
#pragma omp parallel num_threads(THREADS)
    {
        stack_t original;
        CHECK(sigaltstack(NULL, &original) == 0);
        mark_thread();
#pragma omp barrier
#pragma omp master
        for (int round = 1; round <= rounds; round++)
            run_round(round, displaced, urgent);
#pragma omp barrier
        check_marks();
        CHECK(sigaltstack(&original, NULL) == 0);
    }
}

static void moving(void)
{
    run(moves, await_move, 300);
}

static void with_errno(void)
{
    run(keeps_errno, await_move, 100);
}

int main(int argc, char **argv)
{
    return storm_main(argc, argv, (const struct scenario[]){{"moves", moving}, {"errno", with_errno}, {0}});
}
