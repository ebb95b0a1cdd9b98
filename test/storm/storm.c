#include "storm.h"

#include <limits.h>
#include <linux/futex.h>
#include <omp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { URGENT = 9, FEWEST_ROUNDS = 10 };

static struct tally exposed, posted, urgent_done, victims_done;
static int round_number, victim_count, slowness, zeros;
static long sleeper;
static uintptr_t sender;
static _Atomic unsigned steps, steps_at_urgent;

static struct {
    _Atomic uintptr_t thread; // while it is exposed
    _Atomic bool was_preempted;
} victims[STORM_MOST_VICTIMS];

long storm_system_call(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
    return number;
}

uintptr_t storm_thread(void)
{
    uintptr_t pointer;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

void storm_spin(int turns)
{
    for (volatile int turn = 0; turn < turns; turn++)
        continue;
}

double storm_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int tally_read(const struct tally *tally)
{
    return __atomic_load_n(&tally->value, __ATOMIC_SEQ_CST);
}

void tally_add(struct tally *tally)
{
    __atomic_fetch_add(&tally->value, 1, __ATOMIC_SEQ_CST);
    storm_system_call(SYS_futex, (long)&tally->value, FUTEX_WAKE_PRIVATE, INT_MAX, 0);
}

// A victim may be preempted between an addition and its wake, so the sender's wait has a limit.
void tally_await(struct tally *tally, int least)
{
    static const struct timespec limit = {.tv_nsec = 50000000};
    for (int value; (value = tally_read(tally)) < least;) {
        if (storm_thread() == sender)
            storm_system_call(SYS_futex, (long)&tally->value, FUTEX_WAIT_PRIVATE, value, (long)&limit);
        else
            storm_system_call(SYS_sched_yield, 0, 0, 0, 0);
    }
}

static void nap(void)
{
    storm_system_call(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 1}, 0, 0, 0);
}

static void begin(void)
{
    exposed = posted = urgent_done = victims_done = (struct tally){0};
    sender = storm_thread();
    slowness = getenv("STORM_FEW") ? 50 : 1;
    victim_count = omp_get_num_threads() - 1;
    CHECK(victim_count >= 1 && victim_count <= STORM_MOST_VICTIMS);
}

// A round takes longer the more threads share the cores, and under a tool that sets STORM_FEW.
static int scaled(int rounds)
{
    int fewer = rounds / (victim_count * victim_count) / slowness;
    return fewer > FEWEST_ROUNDS ? fewer : rounds < FEWEST_ROUNDS ? rounds : FEWEST_ROUNDS;
}

static void send_urgent(void (*urgent)(void), double *delay)
{
    double sent = storm_seconds();
#pragma omp task priority(URGENT)
    {
        if (delay)
            *delay = storm_seconds() - sent;
        for (int victim = 0; victim < victim_count; victim++)
            if (victims[victim].thread == storm_thread())
                victims[victim].was_preempted = true;
        if (urgent)
            urgent();
        steps_at_urgent = steps;
        tally_add(&urgent_done);
    }
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void storm_rain(void (*step)(int), void (*urgent)(void), int count)
{
    double *delays = calloc((size_t)count, sizeof *delays);
#pragma omp parallel
#pragma omp master
    {
        begin();
        count = scaled(count);
        for (int victim = 0; victim < victim_count; victim++) {
#pragma omp task
            for (tally_add(&exposed); !tally_read(&posted); steps++)
                step(victim);
        }
        tally_await(&exposed, victim_count);
        for (int sent = 0; sent < count; sent++) {
            // A victim must be back at work, or the next urgent task would not have to preempt it.
            do
                nap();
            while (steps == steps_at_urgent);
            send_urgent(urgent, &delays[sent]);
            tally_await(&urgent_done, sent + 1);
        }
        tally_add(&posted);
    }
    qsort(delays, (size_t)count, sizeof *delays, compare_doubles);
    printf("%d urgent tasks, median delay %.0f us\n", count, delays[count / 2] * 1e6);
    free(delays);
}

static void start_victims(void (*victim)(int))
{
    for (int number = 0; number < victim_count; number++) {
#pragma omp task
        {
            victim(number);
            tally_add(&victims_done);
        }
    }
    tally_await(&exposed, round_number * victim_count);
}

static void end_round(void)
{
    storm_await_urgent();
    tally_await(&victims_done, round_number * victim_count);
}

void storm_duel(void (*victim)(int), void (*urgent)(void), int rounds)
{
#pragma omp parallel
#pragma omp master
    for (begin(), round_number = 1; round_number <= scaled(rounds); round_number++) {
        start_victims(victim);
        for (int number = 0; number < victim_count; number++)
            send_urgent(urgent, NULL);
        tally_add(&posted);
        end_round();
    }
}

bool storm_expose(int victim)
{
    int round = round_number;
    victims[victim].was_preempted = false;
    victims[victim].thread = storm_thread();
    tally_add(&exposed);
    tally_await(&posted, round);
    storm_system_call(SYS_getpid, 0, 0, 0, 0);
    victims[victim].thread = 0;
    return victims[victim].was_preempted;
}

void storm_await_urgent(void)
{
    tally_await(&urgent_done, round_number * victim_count);
}

bool storm_urgent_has_run(void)
{
    return tally_read(&urgent_done) == round_number * victim_count;
}

void storm_about_to_sleep(void)
{
    sleeper = storm_system_call(SYS_gettid, 0, 0, 0, 0);
    tally_add(&exposed);
}

static bool is_asleep(long thread)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/self/task/%ld/stat", thread);
    FILE *file = fopen(text, "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strrchr(text, ')')[2] == 'S';
}

void storm_await_sleeper(int round)
{
    tally_await(&exposed, round);
    while (!is_asleep(sleeper))
        nap();
}

void storm_ambush(void (*victim)(int), void (*wake)(void), int rounds)
{
#pragma omp parallel num_threads(2)
#pragma omp master
    for (begin(), round_number = 1; round_number <= scaled(rounds); round_number++) {
        start_victims(victim);
        storm_await_sleeper(round_number);
        send_urgent(NULL, NULL);
        wake();
        end_round();
    }
}

int storm_endless_zeros(void)
{
    int file = memfd_create("zeros", 0);
    CHECK(file >= 0 && ftruncate(file, 1L << 40) == 0 && (zeros = dup(file)) >= 0);
    tally_add(&exposed);
    return file;
}

void storm_intercept(void (*victim)(int), int rounds)
{
#pragma omp parallel num_threads(2)
#pragma omp master
    for (begin(), round_number = 1; round_number <= scaled(rounds); round_number++) {
        start_victims(victim);
        while (lseek(zeros, 0, SEEK_CUR) == 0)
            nap();
        send_urgent(NULL, NULL);
        CHECK(ftruncate(zeros, 0) == 0 && close(zeros) == 0);
        end_round();
    }
}

int storm_main(int argc, char **argv, const struct scenario *scenarios)
{
    CHECK(argc > 1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        const struct scenario *scenario = scenarios;
        while (scenario->name && strcmp(scenario->name, argv[i]) != 0)
            scenario++;
        CHECK(scenario->name);
        printf("%s\n", scenario->name);
        scenario->run();
    }
    return 0;
}
