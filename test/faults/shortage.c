// With little address space, few mappings or no timers, programs still finish.
#include "sched/scenario.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum { MIB = 1 << 20 };

static atomic_int finished, released;

static int fibonacci(int n)
{
    if (n < 2)
        return n;
    int a, b;
#pragma omp task shared(a) priority(n % 3)
    a = fibonacci(n - 1);
#pragma omp task shared(b) untied
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

// Given the chance, each task would take a stack of its own.
static void wait_in_every_way(void)
{
    enum { TASKS = 300 };
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < TASKS; i++) {
#pragma omp task priority(i % 5)
        {
#pragma omp taskyield
            usleep(100);
#pragma omp critical
            usleep(10);
#pragma omp taskgroup
            CHECK_EQ(fibonacci(8), 21);
            finished++;
        }
    }
    CHECK_EQ(finished, TASKS);
}

// libgomp gives up if it cannot make its threads, and each thread's first malloc maps an arena.
static void start_threads(void)
{
#pragma omp parallel
    {
        void *volatile block = malloc(1);
        free(block);
    }
}

static void set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    CHECK_EQ(getrlimit(resource, &limit), 0);
    limit.rlim_cur = value;
    CHECK_EQ(setrlimit(resource, &limit), 0);
}

static void leave_address_space(long bytes)
{
    start_threads();
    set_limit(RLIMIT_AS, (rlim_t)(process_status("VmSize:") * 1024 + bytes));
}

// A stack takes 64 MiB in these three.
static void room_for_three_stacks(void)
{
    leave_address_space(230L * MIB);
    wait_in_every_way();
}

static void room_for_no_stack(void)
{
    leave_address_space(40L * MIB);
    wait_in_every_way();
}

static void no_room_for_task(void)
{
    size_t size = 400L * MIB;
    char(*data)[size] = calloc(1, size);
    CHECK(data);
    leave_address_space(40L * MIB);
    // The compiler would put so large a firstprivate on the stack first.
    extern void GOMP_task(void (*)(void *), void *, void (*)(void *, void *), long, long, bool, unsigned, void **, int,
                          void *);
#pragma omp parallel
#pragma omp single
    GOMP_task(free, data, NULL, (long)size, 8, true, 0, NULL, 0, NULL);
}

// Splits one mapping until the kernel refuses, then gives a few back.
static void leave_mappings(long count)
{
    enum { PAGE = 4096, MOST_PAGES = 1100000 };
    start_threads();
    char *pages = mmap(NULL, (size_t)MOST_PAGES * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(pages != MAP_FAILED);
    long page = 1;
    while (page < MOST_PAGES && mprotect(pages + page * PAGE, PAGE, PROT_READ) == 0)
        page += 2;
    if (page >= MOST_PAGES)
        exit(CHECK_SKIPPED);
    CHECK_EQ(munmap(pages, (size_t)count * PAGE), 0);
}

static void few_mappings(void)
{
    leave_mappings(100);
    wait_in_every_way();
}

// A timer needs a queued signal of its own, but a plain signal does not.
static void no_timers(void)
{
    set_limit(RLIMIT_SIGPENDING, 0);
    wait_in_every_way();
}

static void no_file_descriptors(void)
{
    start_threads();
    struct rlimit limit;
    CHECK_EQ(getrlimit(RLIMIT_NOFILE, &limit), 0);
    set_limit(RLIMIT_NOFILE, 0);
    wait_in_every_way();
    set_limit(RLIMIT_NOFILE, limit.rlim_cur); // for the statistics
}

static void preempt_a_spinner(void)
{
#pragma omp task
    {
        finished = 1;
        spin_until(&released, 1);
    }
    doze_until(&finished, 1);
    linger();
#pragma omp task priority(1)
    released = 1;
    doze_until(&released, 1);
}

static void preemption_without_timers(void)
{
    set_limit(RLIMIT_SIGPENDING, 0);
    direct(1, preempt_a_spinner);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(room_for_three_stacks),
        SCENARIO(room_for_no_stack),
        SCENARIO(no_room_for_task),
        SCENARIO(few_mappings),
        SCENARIO(no_timers),
        SCENARIO(no_file_descriptors),
        SCENARIO(preemption_without_timers),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
