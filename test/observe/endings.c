// Programs that meet SIGTERM or SIGINT: endings SCENARIO SIGNAL. Each runs TASKS tasks first.
#include "check.h"

#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENARIO __attribute__((noipa)) static

enum { TASKS = 2000, OVERTAKEN = 3 }; // their timeline overfills a pipe

static int number;
static atomic_int done, handled, spinning;

SCENARIO void run_tasks(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < TASKS; i++) {
#pragma omp task
        done++;
    }
}

static void say_ready(void)
{
    CHECK_EQ(write(STDOUT_FILENO, "ready\n", 6), 6);
}

static void *exit_at_input(void *unused)
{
    (void)unused;
    char byte;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    CHECK_EQ(read(STDIN_FILENO, &byte, 1), 1);
    _exit(OVERTAKEN);
}

// Until the signal. A thread that still ran after that would show at the first input.
SCENARIO void spin(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, exit_at_input, NULL), 0);
    run_tasks();
#pragma omp parallel num_threads(2)
#pragma omp task if (0)
    {
        if (++spinning == 2)
            say_ready();
        while (spinning)
            continue;
    }
}

static char *volatile handlers_frame;

static void note_frame(int unused)
{
    (void)unused;
    handlers_frame = __builtin_frame_address(0);
}

// It leaves room for the kernel's signal frame, whose size depends on the processor, and for little else.
static void *raise_at_end_of_stack(void *unused)
{
    enum { ROOM = 3000 };
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0 && pthread_attr_getstack(&attributes, &low, &size) == 0);
    CHECK(signal(SIGUSR1, note_frame) != SIG_ERR && raise(SIGUSR1) == 0);
    volatile char filler[handlers_frame - (char *)low - ROOM];
    filler[0] = 0;
    raise(number + filler[0]);
    return unused;
}

SCENARIO void small_stack(void)
{
    pthread_t thread;
    run_tasks();
    CHECK(pthread_create(&thread, NULL, raise_at_end_of_stack, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void count(int unused)
{
    (void)unused;
    handled++;
}

static struct sigaction disposition(void)
{
    struct sigaction action;
    CHECK_EQ(sigaction(number, NULL, &action), 0);
    return action;
}

// As Python does after a KeyboardInterrupt.
static void handle_then_die(void)
{
    CHECK(raise(number) == 0 && raise(number) == 0 && handled == 2);
    CHECK(disposition().sa_handler == count && signal(number, SIG_DFL) == count);
    CHECK(disposition().sa_handler == SIG_DFL);
    say_ready();
    kill(getpid(), number);
}

SCENARIO void handler_before(void)
{
    signal(number, count);
    run_tasks();
    handle_then_die();
}

SCENARIO void handler_after(void)
{
    run_tasks();
    CHECK(disposition().sa_handler == SIG_DFL && !(disposition().sa_flags & (SA_SIGINFO | SA_ONSTACK)));
    CHECK(signal(number, count) == SIG_DFL);
    handle_then_die();
}

static void raise_again(int again)
{
    CHECK(disposition().sa_handler == SIG_DFL);
    say_ready();
    raise(again);
}

SCENARIO void one_shot(void)
{
    run_tasks();
    struct sigaction old;
    CHECK_EQ(sigaction(number, &(struct sigaction){.sa_handler = raise_again, .sa_flags = SA_RESETHAND}, &old), 0);
    CHECK(old.sa_handler == SIG_DFL && disposition().sa_handler == raise_again);
    raise(number);
}

static void block_it(sigset_t *set)
{
    CHECK(sigemptyset(set) == 0 && sigaddset(set, number) == 0 && sigprocmask(SIG_BLOCK, set, NULL) == 0);
}

// Another thread of the team takes it.
SCENARIO void kill_then_exit(void)
{
    sigset_t set;
    run_tasks();
    block_it(&set);
    say_ready();
    kill(getpid(), number);
    _exit(OVERTAKEN);
}

static void survive_in_shell(void)
{
    char script[32];
    snprintf(script, sizeof script, "kill -%d $$", number);
    CHECK_EQ(raise(number), 0);
    unsetenv("LD_PRELOAD");
    execlp("sh", "sh", "-c", script, NULL);
    abort();
}

SCENARIO void ignored_before(void)
{
    signal(number, SIG_IGN);
    run_tasks();
    survive_in_shell();
}

SCENARIO void ignored_after(void)
{
    run_tasks();
    signal(number, SIG_IGN);
    survive_in_shell();
}

SCENARIO void waits_for_it(void)
{
    sigset_t set;
    int taken = 0;
    block_it(&set);
    run_tasks();
    CHECK(kill(getpid(), number) == 0 && sigwait(&set, &taken) == 0 && taken == number);
}

// The first child uses no OpenMP.
SCENARIO void children(void)
{
    run_tasks();
    for (int rounds = 0; rounds <= 2; rounds += 2) {
        if (fork() == 0) {
            while (rounds--)
                run_tasks();
            raise(number);
            _exit(OVERTAKEN);
        }
        int status = 0;
        CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == number);
    }
}

SCENARIO void buffered_result(void)
{
    run_tasks();
    printf("result");
}

static void *work_and_exit(void *unused)
{
    sigset_t set;
    block_it(&set);
    buffered_result();
    exit(unused != NULL);
}

SCENARIO void exit_elsewhere(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, work_and_exit, NULL), 0);
    pause();
    _exit(OVERTAKEN);
}

// The child has nothing to write, and takes the signal only while it waits.
SCENARIO void child_in_sigsuspend(void)
{
    sigset_t set;
    int status = 0;
    run_tasks();
    if (fork() == 0) {
        block_it(&set);
        CHECK(raise(number) == 0 && sigemptyset(&set) == 0);
        sigsuspend(&set);
        _exit(OVERTAKEN);
    }
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == number);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
SCENARIO void old_installers(void)
{
    run_tasks();
    CHECK(ssignal(number, count) == SIG_DFL && ssignal(number, SIG_DFL) == count && sigset(number, count) == SIG_DFL);
}

int main(int count, char **arguments)
{
#define ENTRY(name) #name, name
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{ENTRY(run_tasks)},      {ENTRY(spin)},
                     {ENTRY(small_stack)},    {ENTRY(handler_before)},
                     {ENTRY(handler_after)},  {ENTRY(one_shot)},
                     {ENTRY(children)},       {ENTRY(kill_then_exit)},
                     {ENTRY(ignored_before)}, {ENTRY(ignored_after)},
                     {ENTRY(waits_for_it)},   {ENTRY(buffered_result)},
                     {ENTRY(exit_elsewhere)}, {ENTRY(child_in_sigsuspend)},
                     {ENTRY(old_installers)}};
    CHECK_EQ(count, 3);
    number = atoi(arguments[2]);
    signal(number, SIG_DFL); // a shell has its background jobs ignore SIGINT
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(arguments[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
