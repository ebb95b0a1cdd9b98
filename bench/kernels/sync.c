/* The cost of an empty region, a barrier, a contended critical section and an uncontended lock, without any task. */
#include "kernel.h"

/* Each thread's count of rounds has a cache line to itself. */
static struct {
    _Alignas(64) long rounds;
} * threads;

static void regions(long rounds)
{
    int team = omp_get_max_threads();
    for (int i = 0; i < team; i++)
        threads[i].rounds = 0;
    for (long i = 0; i < rounds; i++) {
#pragma omp parallel
        threads[omp_get_thread_num()].rounds++;
    }
    for (int i = 0; i < team; i++)
        verify(threads[i].rounds == rounds);
}

/* Looking at a neighbour costs a cache miss, so only every 64th barrier is checked. */
static void barriers(long rounds)
{
#pragma omp parallel
    {
        int me = omp_get_thread_num(), neighbour = (me + 1) % omp_get_num_threads();
        for (long i = 0; i < rounds; i++) {
            if (i % 64 == 0)
                threads[me].rounds = rounds + i;
#pragma omp barrier
            if (i % 64 == 0)
                verify(threads[neighbour].rounds == rounds + i);
        }
    }
}

static void critical_sections(long rounds)
{
    long count = 0;
#pragma omp parallel for
    for (long i = 0; i < rounds; i++) {
#pragma omp critical
        count++;
    }
    verify(count == rounds);
}

static void private_locks(long rounds)
{
#pragma omp parallel
    {
        omp_lock_t lock;
        omp_init_lock(&lock);
        for (long i = 0; i < rounds; i++) {
            omp_set_lock(&lock);
            omp_unset_lock(&lock);
        }
        verify(omp_test_lock(&lock));
        omp_unset_lock(&lock);
        omp_destroy_lock(&lock);
    }
}

int main(int argc, char **argv)
{
    /* The least rounds dwarf the region around them, even where a busy machine makes that take milliseconds. */
    static const struct {
        void (*run)(long rounds);
        long least_rounds;
    } operations[] = {{regions, 2}, {barriers, 20}, {critical_sections, 1000000}, {private_locks, 1000000}};
    expect_arguments(argc, 2, "region|barrier|critical|lock SECONDS");
    int operation = parse_choice("the operation", argv[1], "region|barrier|critical|lock");
    double seconds = parse_real("SECONDS", argv[2], 0, 1000);
    threads = aligned_alloc(sizeof *threads, omp_get_max_threads() * sizeof *threads);
    if (!threads)
        errx(EXIT_FAILURE, "no memory");
    report("ns", 1e9 * seconds_per_round(operations[operation].run, operations[operation].least_rounds, seconds));
    return 0;
}
