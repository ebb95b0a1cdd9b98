// A program that cannot finish unless its tasks are preempted. It runs on the host, and in the guest with the module.
//
//     preempted without-module | with-module | falling-back | closing-files
//
// The first is skipped where the module is loaded. The second also checks what only the module promises.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { ROUNDS = 3, SLEEPS = 1000 };

static atomic_bool started, served;
static atomic_long progress;

static void compute(void)
{
    progress++;
}

// Most interrupts find this in libc, and must be tried again.
static void format_numbers(void)
{
    char text[32];
    snprintf(text, sizeof text, "%ld", ++progress);
    __asm__ volatile("" : : "r"(text) : "memory");
}

// No wrapper can shield this system call.
static void sleep_raw(void)
{
    struct timespec nap = {.tv_nsec = 20000};
    long result = SYS_nanosleep;
    __asm__ volatile("syscall" : "+a"(result) : "D"(&nap), "S"(0L) : "rcx", "r11", "memory");
    CHECK_EQ(result, 0);
    for (volatile int i = 0; i < 5000; i++)
        continue;
    progress++;
}

static void nothing(void)
{
}

// Only a slice for the preempted task ends this wait.
static void wait_for_the_preempted(void)
{
    long seen = progress;
    while (progress == seen)
        continue;
}

// Of the two threads, one stays here and the other is taken by the bulk task.
static void preempt(void (*bulk_step)(void), long steps_before, void (*urgent_work)(void))
{
    started = served = false;
    progress = 0;
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task priority(1)
        for (started = true; !served;)
            bulk_step();
        while (!started || progress < steps_before)
            continue;
#pragma omp task priority(2)
        {
            urgent_work();
            served = true;
        }
        while (!served)
            continue;
    }
}

// The request for the urgent task is lost, so the bulk task has to end by itself.
static void close_files_then_ask(void)
{
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task priority(1)
        for (started = true; !served;)
            continue;
        while (!started)
            continue;
        closefrom(STDERR_FILENO + 1);
#pragma omp task priority(2)
        compute();
        served = true;
    }
}

static bool has_posix_timers(void)
{
    char byte;
    int file = open("/proc/self/timers", O_RDONLY);
    CHECK(file >= 0);
    bool any = read(file, &byte, 1) > 0;
    close(file);
    return any;
}

static void *preempt_in_child(void *unused)
{
    (void)unused;
    preempt(compute, 1, nothing);
    _exit(has_posix_timers());
}

// The child must register by itself. libgomp can only give it a team on a new thread.
static void check_forked_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, preempt_in_child, NULL) == 0);
        pthread_join(thread, NULL);
    }
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

int main(int argc, char **argv)
{
    CHECK_EQ(argc, 2);
    if (strcmp(argv[1], "without-module") == 0 && access("/dev/ulmt", F_OK) == 0)
        return CHECK_SKIPPED;
    if (strcmp(argv[1], "closing-files") == 0) {
        close_files_then_ask();
        return 0;
    }
    for (int round = 0; round < ROUNDS; round++) {
        preempt(compute, 1, nothing);
        preempt(format_numbers, 1, nothing);
        preempt(compute, 1, wait_for_the_preempted);
    }
    if (strcmp(argv[1], "with-module") != 0)
        return 0;
    preempt(sleep_raw, SLEEPS, nothing);
    for (int round = 0; round < 30; round++)
        preempt(sleep_raw, 1, nothing);
    CHECK(!has_posix_timers());
    check_forked_child();
    return 0;
}
