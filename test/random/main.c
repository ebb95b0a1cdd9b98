// Runs random task programs with one seed after another, and names the seed of one that fails or hangs.
#include "generator.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char usage[] = "usage: %s [--seed N] [--stride N] [--programs N | --seconds N] [--threads MOST] "
                            "[--repeat TIMES] [--patience SECONDS]\n";

static unsigned long first_seed = 1, stride = 1, programs = 100, seconds;
static unsigned long most_threads = MOST_THREADS, repeat = 1, patience = 60;
static atomic_ulong current_seed, runs;

static void name_seed(int signal)
{
    char line[128];
    int length = snprintf(line, sizeof line, "to run it again: --seed %lu --threads %lu --programs 1 --repeat 1000\n",
                          current_seed, most_threads);
    if (write(STDERR_FILENO, line, (size_t)length) > 0)
        raise(signal);
}

static void *watch(void *unused)
{
    for (unsigned long seen = 0, still = 0; still < patience; seen = runs) {
        sleep(1);
        still = runs == seen ? still + 1 : 0;
    }
    fprintf(stderr, "the program with seed %lu hangs\n", current_seed);
    abort();
    return unused;
}

static void start_watchdog(void)
{
    static const int signals[] = {SIGABRT, SIGSEGV, SIGBUS, SIGILL};
    struct sigaction action = {.sa_handler = name_seed, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++)
        sigaction(signals[i], &action, NULL);
    pthread_t watchdog;
    CHECK_EQ(pthread_create(&watchdog, NULL, watch, NULL), 0);
}

static bool read_flag(const char *name, const char *text)
{
    static const struct {
        const char *name;
        unsigned long *value;
    } flags[] = {{"--seed", &first_seed},  {"--stride", &stride},        {"--programs", &programs},
                 {"--seconds", &seconds},  {"--threads", &most_threads}, {"--repeat", &repeat},
                 {"--patience", &patience}};
    for (size_t i = 0; text && i < sizeof flags / sizeof flags[0]; i++) {
        if (strcmp(name, flags[i].name) == 0) {
            char *end;
            *flags[i].value = strtoul(text, &end, 10);
            return *text >= '1' && *text <= '9' && !*end;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i += 2) {
        if (!read_flag(argv[i], argv[i + 1]) || most_threads > MOST_THREADS) {
            fprintf(stderr, usage, argv[0]);
            return 2;
        }
    }
    start_watchdog();
    prepare_programs();
    unsigned long done = 0, tasks = 0;
    for (double end = omp_get_wtime() + (double)seconds; seconds ? omp_get_wtime() < end : done < programs; done++) {
        current_seed = first_seed + done * stride;
        for (unsigned long i = 0; i < repeat; i++, runs++)
            tasks += run_program(current_seed, (int)most_threads);
    }
    printf("seeds %lu to %lu: %lu tasks, all in order\n", first_seed, current_seed, tasks);
    return 0;
}
