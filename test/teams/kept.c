// Teams keep their threads from one region to the next, and give them up when they should.
#include "teams.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>

enum { ROUNDS = 50 };

static atomic_int threads_seen;
static _Thread_local bool is_seen;

static void note_thread(void)
{
    threads_seen += !is_seen;
    is_seen = true;
}

static void across_sizes(void)
{
    int most = omp_get_max_threads();
    for (int round = 0; round < 4 * ROUNDS; round++) {
        int size = round % 2 ? most : 1 + round / 2 % most, members = 0;
#pragma omp parallel num_threads(size) reduction(+ : members)
        {
            note_thread();
            members += omp_get_num_threads() == size;
        }
        CHECK_EQ(members, size);
    }
    CHECK_EQ(threads_seen, most);
}

static void descend(const int *sizes)
{
    note_thread();
    if (!*sizes)
        return;
#pragma omp parallel num_threads(*sizes)
    descend(sizes + 1);
}

static void at_every_level(void)
{
    allow_active_levels(3);
    for (int round = 0; round < ROUNDS; round++)
        descend((const int[]){2, round % 2 ? 2 : 3, 1, 2, 0});
    CHECK_EQ(threads_seen, 2 * 3 * 2);
}

static void follow_path(int depth, unsigned turns)
{
#pragma omp parallel num_threads(2)
    if (depth > 1 && omp_get_thread_num() == (int)(turns & 1))
        follow_path(depth - 1, turns >> 1);
}

// At most nine threads are in use at a time, but 256 would be kept.
static void within_budget(void)
{
    enum { DEPTH = 8 };
    int budget = omp_get_num_procs() > 16 ? 4 * omp_get_num_procs() : 64;
    if (omp_get_thread_limit() < budget)
        budget = omp_get_thread_limit();
    allow_active_levels(DEPTH);
    for (unsigned turns = 0; turns < 1 << DEPTH; turns++)
        follow_path(DEPTH, turns);
    while (thread_count() > 2 + budget)
        usleep(1000);
}

static void in_leagues(void)
{
    atomic_int members = 0;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp teams num_teams(3) thread_limit(4)
#pragma omp parallel num_threads(6)
        {
            note_thread();
            CHECK(omp_get_num_teams() == 3 && omp_get_thread_limit() == 4 && omp_get_num_threads() == 4);
            members += omp_get_team_num() + 1;
        }
#pragma omp parallel num_threads(4)
        CHECK(omp_get_num_teams() == 1 && omp_get_team_num() == 0 && omp_get_thread_limit() > 4);
    }
    CHECK_EQ(members, ROUNDS * 4 * (1 + 2 + 3));
    CHECK_EQ(threads_seen, 4);
}

// The others have long been asleep at the dock when the task appears, and only they can run it.
static void late_task(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        atomic_int ran = 0;
#pragma omp parallel
        if (omp_get_thread_num() == round % omp_get_num_threads()) {
            usleep(round % 3 * 1500);
#pragma omp task shared(ran)
            ran = 1;
            doze_until(&ran, 1);
        }
    }
}

static void nest_twice(void)
{
    allow_active_levels(2);
    descend((const int[]){3, 2, 0});
    run_team(2);
#pragma omp target
    run_team(3);
}

static void pausing(void)
{
    for (int round = 0; round < 5; round++) {
        nest_twice();
        CHECK(thread_count() > 1);
        CHECK_EQ(omp_pause_resource_all(round % 2 ? omp_pause_hard : omp_pause_soft), 0);
        await_thread_count(1);
    }
}

static void *work_and_end(void *unused)
{
    CHECK(!is_seen);
    nest_twice();
    return unused;
}

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

// The heap in use after so many threads have had teams, one after another.
static size_t heap_after_threads(int count)
{
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        CHECK_EQ(pthread_create(&thread, NULL, work_and_end, NULL), 0);
        CHECK_EQ(pthread_join(thread, NULL), 0);
        await_thread_count(1);
    }
    return mallinfo2().uordblks;
}

// Records are reused, and pools of them stop growing. Nothing else may stay.
static void owners_come_and_go(void)
{
    size_t before = heap_after_threads(ROUNDS), after = 0;
    while ((after = heap_after_threads(10)) > before)
        before = after;
}

static void main_thread_ends_first(void)
{
    nest_twice();
    pthread_exit(NULL);
}

static bool others_sleep(const long *threads)
{
    bool sleep = true;
    for (int number = 1; number < omp_get_max_threads(); number++)
        sleep &= thread_sleeps(threads[number]);
    return sleep;
}

static void sleeps_between_regions(void)
{
    long threads[64];
    for (int round = 0; round < 3; round++) {
#pragma omp parallel
        threads[omp_get_thread_num()] = secret_thread_id();
        while (!others_sleep(threads))
            usleep(1000);
    }
}

static void spins_between_regions(void)
{
    if (omp_get_num_procs() < 2)
        exit(CHECK_SKIPPED);
    long threads[2];
    for (int round = 0; round < 2; round++) {
#pragma omp parallel
        threads[omp_get_thread_num()] = secret_thread_id();
    }
    for (int look = 0; look < 100; look++) {
        usleep(1000);
        CHECK(!others_sleep(threads));
    }
}

// Each hand-over would otherwise cost a time slice, and all of them a quarter of an hour.
static void on_one_processor(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
#pragma omp parallel
    CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    for (int round = 0; round < 50000; round++) {
        int next = 0;
#pragma omp parallel for ordered schedule(static, 1)
        for (int i = 0; i < 4; i++) {
#pragma omp ordered
            next += next == i;
        }
        CHECK_EQ(next, 4);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(across_sizes),
        SCENARIO(at_every_level),
        SCENARIO(in_leagues),
        SCENARIO(within_budget),
        SCENARIO(late_task),
        SCENARIO(pausing),
        SCENARIO(owners_come_and_go),
        SCENARIO(main_thread_ends_first),
        SCENARIO(sleeps_between_regions),
        SCENARIO(spins_between_regions),
        SCENARIO(on_one_processor),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
