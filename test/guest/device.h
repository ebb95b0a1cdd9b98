// What the tests of /dev/ulmt share. Each case runs in a process of its own, with the device open.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "ulmt_ioctl.h"

// The module's caps while these tests run; see init.
enum { MAX_PROCESSES = 4, MAX_THREADS = 4 };

// Emulation cannot keep up with much shorter periods.
enum { PERIOD_US = 400 };

#define TEST_SIGNAL SIGRTMIN

#define CHECK_FAILS(call, error) CHECK_EQ((call) == -1 ? errno : 0, error)

struct test_case {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define CASE(function) {#function, function}
// clang-format on

// The list ends with an empty entry. Prints a PASS or FAIL line for each.
int run_cases(const struct test_case *cases);

extern int device;
extern _Thread_local atomic_long signals_here;

int open_device(void);
struct ulmt_registration valid_registration(void);
int try_register(int file);
void register_and_attach(void);
int set_ticks(pid_t tid, unsigned on);
int set_alarm(pid_t tid, unsigned delay_us);
struct ulmt_status status(void);

int64_t now_us(clockid_t clock);
void compute_for_us(int64_t duration);
void compute_until_signals(long count);

// Runs the function in a forked child, which exits after it.
pid_t spawn(void (*run)(void));
int wait_for(pid_t child);

// A thread that attaches, then runs its body again and again until it is stopped.
// Unless it is, the record must be static: the thread outlives the case's frame.
struct peer {
    void (*body)(void);
    pthread_t thread;
    _Atomic pid_t tid;
    atomic_long *signals;
    atomic_bool stop;
};

void start_peer(struct peer *peer, void (*body)(void));
void stop_peer(struct peer *peer);
void compute_a_little(void);
void sleep_a_little(void);
