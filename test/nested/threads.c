/* Inner regions start no threads of their own, and use the cores that the outer team leaves idle. */
#include <errno.h>
#include <omp.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sched/scenario.h"
#include "thread_id.h"

enum { INNER = 6, ROUNDS = 50, MOST_THREADS = 4096 };

static long seen[MOST_THREADS];
static int seen_count;

static void note_thread(void)
{
    long thread = unseen_thread_id();
#pragma omp critical
    {
        int i = 0;
        while (i < seen_count && seen[i] != thread)
            i++;
        CHECK(i < MOST_THREADS);
        seen[i] = thread;
        seen_count += i == seen_count;
    }
}

/* Only the first outer member has work. Each inner member keeps its own errno through switches. */
static void round_of_regions(void)
{
#pragma omp parallel
    if (omp_get_thread_num() == 0) {
        atomic_int arrived = 0;
#pragma omp parallel num_threads(INNER)
        {
            note_thread();
            errno = 1000 + omp_get_thread_num();
            for (arrived++; arrived < 2;)
                ;
#pragma omp barrier
            CHECK_EQ(errno, 1000 + omp_get_thread_num());
        }
    }
}

static bool has_module(void)
{
    return access("/dev/ulmt", R_OK | W_OK) == 0;
}

/* No member here can hold up another, however busy the machine is, so no watcher is needed. */
static void check_process(void)
{
    int cores = omp_get_num_procs(), outer = omp_get_max_threads();
    atomic_int members = 0;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel
#pragma omp parallel num_threads(INNER)
        members++;
    }
    CHECK_EQ(members, ROUNDS * outer * INNER);
    /* With another allocator than libc's, or the kernel module, it runs all the same. */
    CHECK(process_status("Threads:") <= (cores > outer ? cores : outer) + (freed_memory_is_kept() || has_module()));
}

static void check_threads(void)
{
    int cores = omp_get_num_procs(), outer = omp_get_max_threads();
    seen_count = 0;
    for (int round = 0; round < ROUNDS || (cores > 1 && seen_count < 2); round++)
        round_of_regions();
    CHECK(seen_count <= (cores > outer ? cores : outer));
}

/* After many brief regions the outer threads no longer wait to help, until a region proves long. */
static void long_region_after_brief_ones(void)
{
    enum { BRIEF_ROUNDS = 300 };
    for (int round = 0; round <= BRIEF_ROUNDS; round++) {
        long opener = unseen_thread_id();
        atomic_int has_moved = round < BRIEF_ROUNDS;
#pragma omp parallel
        if (omp_get_thread_num() == 0) {
#pragma omp parallel num_threads(2)
            while (!has_moved)
                if (unseen_thread_id() != opener)
                    has_moved = 1;
        }
    }
}

int main(void)
{
    omp_set_max_active_levels(2);
    check_process();
    check_threads();
    if (omp_get_max_threads() > 1)
        long_region_after_brief_ones();
    /* libgomp's own threads do not survive a fork, but an outer team of one has none. */
    if (omp_get_max_threads() == 1) {
        int status;
        pid_t child = fork();
        if (!child) {
            check_threads();
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    return 0;
}
