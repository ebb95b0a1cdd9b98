// The program's own handlers and masks, SIGURG's and SIGSEGV's included, and the end of a task's stack.
#include "storm.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static struct tally received;
static _Atomic pthread_t some_worker;

static void count(int number, siginfo_t *info, void *context)
{
    sigset_t mask;
    CHECK(number == SIGURG && info->si_signo == SIGURG && info->si_pid == getpid() && context);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGURG) && sigismember(&mask, SIGUSR2));
    tally_add(&received);
}

static void install_counter(void)
{
    struct sigaction action = {.sa_sigaction = count, .sa_flags = SA_SIGINFO}, old;
    sigaddset(&action.sa_mask, SIGUSR2);
    CHECK(sigaction(SIGURG, &action, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGURG, NULL, &old) == 0 && old.sa_sigaction == count);
}

static void work(int victim)
{
    (void)victim;
    storm_spin(1000);
}

// Each signal arrives once, by whatever way it is sent, and none of libulmt's does.
static void work_and_signal(int victim)
{
    static int sent;
    work(victim);
    if (victim)
        return;
    if (sent % 3 == 0)
        CHECK(raise(SIGURG) == 0);
    else if (sent % 3 == 1)
        CHECK(kill(getpid(), SIGURG) == 0);
    else
        CHECK(pthread_kill(some_worker ? some_worker : (pthread_t)storm_thread(), SIGURG) == 0);
    tally_await(&received, ++sent);
    CHECK_EQ(tally_read(&received), sent);
}

static void note_worker(void)
{
    some_worker = (pthread_t)storm_thread();
}

static void early_handler(void)
{
    install_counter();
    storm_rain(work_and_signal, note_worker, STORM_ROUNDS);
}

static void late_handler(void)
{
    storm_rain(work, NULL, 10);
    early_handler();
    CHECK(signal(SIGURG, SIG_IGN) != SIG_ERR);
    storm_rain(work, NULL, 10);
    CHECK(signal(SIGURG, SIG_DFL) == SIG_IGN);
    storm_rain(work, NULL, 10);
}

static void check_all_are_blocked(void)
{
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGURG) && sigismember(&mask, SIGTERM));
}

// As a service does that takes its signals through sigwait.
static void all_blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGABRT);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    storm_rain(work, check_all_are_blocked, STORM_ROUNDS);
    check_all_are_blocked();

    // Once the program has a handler, the block holds its signals back.
    install_counter();
    CHECK(raise(SIGURG) == 0 && tally_read(&received) == 0);
    CHECK(sigprocmask(SIG_UNBLOCK, &all, NULL) == 0 && tally_read(&received) == 1);
}

static void stay(int victim)
{
    CHECK(!storm_expose(victim));
}

static void block_ours(void)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGURG);
    CHECK(sigprocmask(SIG_BLOCK, &one, NULL) == 0);
}

static void ours_blocked(void)
{
    block_ours();
    storm_duel(stay, NULL, 100);
}

static void other_chosen(void)
{
    block_ours();
    storm_rain(work, NULL, STORM_ROUNDS);
}

static void stay_in_handler(int number)
{
    (void)number;
    stay(0);
}

static void enter_handler(int victim)
{
    (void)victim;
    raise(SIGUSR1);
    storm_await_urgent();
}

static void inside_handler(void)
{
    signal(SIGUSR1, stay_in_handler);
    storm_duel(enter_handler, NULL, STORM_ROUNDS);
}

static void ignore(int number)
{
    (void)number;
}

static void be_interrupted(int victim)
{
    storm_about_to_sleep();
    struct timespec left = {0};
    // The urgent task waits: it is the program's own signal that ends the call.
    CHECK(sigtimedwait(&(sigset_t){0}, NULL, &(struct timespec){.tv_sec = 1000 + victim}) == -1 && errno == EINTR);
    CHECK(nanosleep(&left, NULL) == 0);
}

static void note_and_sleep(int victim)
{
    note_worker();
    be_interrupted(victim);
}

static void interrupt_worker(void)
{
    pthread_kill(some_worker, SIGUSR1);
}

static void own_interruptions(void)
{
    signal(SIGUSR1, ignore);
    storm_ambush(note_and_sleep, interrupt_worker, 100);
}

static char *pages;

static void open_page(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE) == 0);
}

static void touch_page(int victim)
{
    volatile char *page = pages + victim * 4096;
    CHECK(mprotect((char *)page, 1, PROT_NONE) == 0);
    *page = 1;
}

static void own_faults(void)
{
    pages = mmap(NULL, STORM_MOST_VICTIMS * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    storm_rain(work, NULL, 10);
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO}, NULL) == 0);
    storm_rain(touch_page, NULL, STORM_ROUNDS / 4);
}

static void recurse(int depth)
{
    volatile char frame[200] = {(char)depth};
    if (depth < 100000000)
        recurse(depth + 1);
    frame[1] = frame[0];
}

static void recurse_from_start(void)
{
    recurse(0);
}

static void be_preempted(int victim)
{
    storm_expose(victim);
    storm_await_urgent();
}

// The urgent task is the one on a stack of libulmt's.
static void overflow(void)
{
    signal(SIGSEGV, SIG_DFL); // a sanitizer has its own
    storm_duel(be_preempted, recurse_from_start, 1);
}

static void write_nowhere(int victim)
{
    *(volatile int *)pages = victim;
}

static void bad_pointer(void)
{
    signal(SIGSEGV, SIG_DFL);
    storm_rain(write_nowhere, NULL, 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"early_handler", early_handler},
        {"late_handler", late_handler},
        {"all_blocked", all_blocked},
        {"ours_blocked", ours_blocked},
        {"other_chosen", other_chosen},
        {"inside_handler", inside_handler},
        {"own_interruptions", own_interruptions},
        {"own_faults", own_faults},
        {"overflow", overflow},
        {"bad_pointer", bad_pointer},
        {0},
    };
    return storm_main(argc, argv, scenarios);
}
