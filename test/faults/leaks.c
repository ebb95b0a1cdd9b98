// Memory stops growing once the pools are warm. Usage: leaks REPETITIONS SCENARIO.
#include "sched/scenario.h"

#include <pthread.h>

// The pools' peak depends on the schedule, so a little growth is allowed; 16 bytes a region would exceed it.
enum { MOST_GROWTH_KIB = 4096, MOST_NEW_MAPPINGS = 200 };

static atomic_int finished;
static long repetitions;

static void use_every_record(void)
{
    int cell = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp taskgroup
    {
#pragma omp task depend(out : cell) priority(1) shared(lock, cell)
        {
            omp_set_lock(&lock);
            cell++;
            omp_unset_lock(&lock);
#pragma omp taskyield
        }
#pragma omp task depend(in : cell) shared(cell)
        finished += cell;
    }
    omp_destroy_lock(&lock);
}

static void region(int threads)
{
#pragma omp parallel num_threads(threads)
#pragma omp master
    use_every_record();
}

static long count_mappings(void)
{
    FILE *file = fopen("/proc/self/maps", "r");
    CHECK(file);
    long lines = 0;
    for (int c; (c = getc(file)) != EOF;)
        lines += c == '\n';
    fclose(file);
    return lines;
}

static void check_growth(void (*repeat)(long))
{
    for (long i = 0; i < repetitions / 10; i++)
        repeat(i);
    long memory = process_status("VmRSS:"), mappings = count_mappings();
    for (long i = repetitions / 10; i < repetitions; i++)
        repeat(i);
    memory = process_status("VmRSS:") - memory;
    mappings = count_mappings() - mappings;
    fprintf(stderr, "growth: %ld KiB, %ld mappings\n", memory, mappings);
    CHECK_EQ(finished, repetitions);
    CHECK((memory < MOST_GROWTH_KIB && mappings < MOST_NEW_MAPPINGS) || freed_memory_is_kept());
}

// On a busy machine a region of several threads can take a time slice, so most have one.
static void one_region(long i)
{
    region(i % 200 == 0 ? omp_get_max_threads() : 1);
}

static void regions(void)
{
    check_growth(one_region);
}

static void one_nested_region(long i)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == i % 2)
        region(2 + (int)(i % 3));
}

static void nested_regions(void)
{
    omp_set_max_active_levels(2);
    check_growth(one_nested_region);
}

static void *run_thread(void *threads)
{
    if (threads)
        region((int)(long)threads);
    else
        use_every_record(); // outside any region
    return NULL;
}

static void one_thread(long i)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, run_thread, (void *)(i % 3)), 0);
    CHECK_EQ(pthread_join(thread, NULL), 0);
}

// Threads that leaked their timers would show in the kernel's list.
static void threads(void)
{
    check_growth(one_thread);
    FILE *file = fopen("/proc/self/timers", "r");
    int timers = 0;
    for (char line[128]; file && fgets(line, sizeof line, file);)
        timers += strncmp(line, "ID:", 3) == 0;
    if (file)
        fclose(file);
    CHECK(timers < 200);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(regions), SCENARIO(nested_regions), SCENARIO(threads)};
    CHECK_EQ(argc, 3);
    repetitions = strtol(argv[1], NULL, 10);
    return run_scenario(argv[2], scenarios, COUNT_OF(scenarios));
}
