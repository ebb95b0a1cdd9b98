// Calls that must behave as ever in a task that has displaced another, or that runs in another's time.
#include "storm/storm.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <termios.h>
#include <threads.h>
#include <ulmt.h>
#include <unistd.h>

enum { ROUNDS = 3 };

static void stay_until_displaced(int victim)
{
    storm_expose(victim);
    storm_await_urgent();
}

static void ask_for_thread(void)
{
    pthread_t (*volatile ask)(void) = pthread_self;
    volatile pthread_t thread = ask();
    (void)thread;
}

static void on_signal(int number)
{
    (void)number;
    ask_for_thread();
}

static stack_t handler_stack;

static void stay_after_signal(int victim)
{
    stack_t old;
    CHECK(storm_system_call(SYS_sigaltstack, (long)&handler_stack, (long)&old, 0, 0) == 0);
    CHECK(raise(SIGUSR1) == 0);
    CHECK(storm_system_call(SYS_sigaltstack, (long)&old, 0, 0, 0) == 0);
    stay_until_displaced(victim);
}

// What a profiler's handler asks does not bind the task that it happens to interrupt.
static void handler_asks(void)
{
    static char below_threads[1 << 17];
    char above_threads[sizeof below_threads];
    const int flags[] = {0, SA_ONSTACK, SA_ONSTACK};
    for (int i = 0; i < 3; i++) {
        handler_stack = (stack_t){.ss_sp = i == 1 ? below_threads : above_threads, .ss_size = sizeof below_threads};
        CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags[i]}, NULL) == 0);
        storm_duel(stay_after_signal, NULL, ROUNDS);
    }
}

static sigjmp_buf before_wait;

static void jump_back(int number)
{
    siglongjmp(before_wait, number);
}

static void stay_after_jump(int victim)
{
    if (!sigsetjmp(before_wait, 1)) {
        uint64_t blocked = UINT64_C(1) << (SIGUSR1 - 1);
        sigset_t none;
        sigemptyset(&none);
        storm_system_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&blocked, 0, sizeof blocked);
        CHECK(raise(SIGUSR1) == 0);
        sigsuspend(&none);
        abort();
    }
    stay_until_displaced(victim);
}

static void jump_from_wait(void)
{
    CHECK(signal(SIGUSR1, jump_back) != SIG_ERR);
    storm_duel(stay_after_jump, NULL, ROUNDS);
}

static void wait_until_timeout(void)
{
    int word = 0;
    const struct timespec length = {.tv_nsec = 30000000};
    double start = storm_seconds();
    while (syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &length, NULL, 0) == 0)
        continue;
    CHECK_EQ(errno, ETIMEDOUT);
    CHECK(storm_seconds() - start >= 0.029);
}

static void futex_timeout(void)
{
    storm_duel(stay_until_displaced, wait_until_timeout, ROUNDS);
}

static void write_then_read(void)
{
    static char data[1 << 16];
    int ends[2], room = sizeof data;
    socklen_t length = sizeof room;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, length) == 0);
    CHECK(getsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, &length) == 0);
    long size = room / 3; // poll wants three quarters free
    CHECK_EQ(write(ends[0], data, (size_t)size), size);
    CHECK_EQ(recv(ends[1], data, (size_t)size, MSG_WAITALL), size);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void socket_with_room(void)
{
    storm_duel(stay_until_displaced, write_then_read, ROUNDS);
}

static int terminal;

static void read_nothing(void)
{
    char byte;
    CHECK_EQ(read(terminal, &byte, 1), 0);
}

static void terminal_timeout(void)
{
    struct termios modes;
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || unlockpt(master) != 0 || (terminal = open(ptsname(master), O_RDWR | O_NOCTTY)) < 0)
        exit(77);
    CHECK(tcgetattr(terminal, &modes) == 0);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = 1;
    CHECK(tcsetattr(terminal, TCSANOW, &modes) == 0);
    storm_duel(stay_until_displaced, read_nothing, ROUNDS);
}

static struct tally urgent_is_bound, victim_is_there;
static pthread_once_t posix_once = PTHREAD_ONCE_INIT;
static once_flag c11_once = ONCE_FLAG_INIT;
static bool is_c11;

static void initialise(void)
{
    if (is_c11)
        call_once(&c11_once, ask_for_thread);
    else
        CHECK(pthread_once(&posix_once, ask_for_thread) == 0);
}

static void initialise_as_victim(int victim)
{
    storm_expose(victim);
    while (!tally_read(&urgent_is_bound))
        continue;
    __atomic_store_n(&victim_is_there.value, 1, __ATOMIC_SEQ_CST);
    initialise();
}

static void initialise_as_urgent(void)
{
    ask_for_thread();
    tally_add(&urgent_is_bound);
    while (!tally_read(&victim_is_there))
        continue;
    initialise();
}

// The callback binds, so a task on a spare must not begin it without a number.
static void once(void)
{
    for (int way = 0; way < 2; way++) {
        is_c11 = way;
        urgent_is_bound.value = victim_is_there.value = 0;
        storm_duel(initialise_as_victim, initialise_as_urgent, 1);
    }
}

void GOMP_task(void (*body)(void *), void *data, void (*copy)(void *, void *), long size, long alignment, bool defer,
               unsigned flags, void **depend, int priority, void *detach);

#define ENDS_IN_JUMP __attribute__((optimize("O2", "optimize-sibling-calls")))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

// As a copy constructor with a lock_guard compiles.
ENDS_IN_JUMP static void copy_under_lock(void *to, void *from)
{
    pthread_mutex_lock(&mutex);
    *(int *)to = *(int *)from;
    pthread_mutex_unlock(&mutex);
}

static void check_copy(void *copy)
{
    CHECK_EQ(*(int *)copy, 7);
}

static void stay_after_copy(int victim)
{
    int value = 7;
    GOMP_task(check_copy, &value, copy_under_lock, sizeof value, sizeof value, false, 0, NULL, 0, NULL);
    stay_until_displaced(victim);
}

static void last_unlock(void)
{
    storm_duel(stay_after_copy, NULL, ROUNDS);
}

ENDS_IN_JUMP static void sleep_a_while(void *unused)
{
    (void)unused;
    usleep(50000);
}

static int go_on(void *unused)
{
    (void)unused;
    return ULMT_CONTINUE;
}

static void last_sleep(void)
{
    __typeof__(ulmt_run_interruptible) *run = dlsym(RTLD_DEFAULT, "ulmt_run_interruptible");
    CHECK(run);
    for (int round = 0; round < ROUNDS; round++) {
        double start = storm_seconds();
        CHECK_EQ(run(sleep_a_while, go_on, NULL, 1000), ULMT_OK);
        CHECK(storm_seconds() - start >= 0.049);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"handler_asks", handler_asks},
        {"futex_timeout", futex_timeout},
        {"socket_with_room", socket_with_room},
        {"terminal_timeout", terminal_timeout},
        {"once", once},
        {"jump_from_wait", jump_from_wait},
        {"last_unlock", last_unlock},
        {"last_sleep", last_sleep},
        {0},
    };
    return storm_main(argc, argv, scenarios);
}
