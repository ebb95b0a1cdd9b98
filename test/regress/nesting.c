// Corners of nested teams in which members or their openers once shared what belongs to one thread, or hung.
#include "sched/scenario.h"

#include <pthread.h>
#include <threads.h>

static atomic_int started, finished;

static void spin_for_a_while(void)
{
    for (double end = omp_get_wtime() + 0.1; omp_get_wtime() < end;)
        for (int i = 0; i < 1000; i++)
            __builtin_ia32_pause();
}

static void ask_for_thread(void)
{
    pthread_t (*volatile ask)(void) = pthread_self;
    ask();
}

static pthread_key_t key;

// The urgent task is ready on the same thread while the inner region relies on its key. Its last call is a jump.
static void first_member_binds_opener(void)
{
    CHECK_EQ(pthread_key_create(&key, NULL), 0);
#pragma omp parallel
#pragma omp single
    {
#pragma omp task untied priority(1)
        {
            doze_until(&started, 1);
            pthread_setspecific(key, &finished);
        }
#pragma omp task
#pragma omp parallel num_threads(1)
        {
            pthread_setspecific(key, &started);
            started = 1;
            spin_for_a_while();
            CHECK(pthread_getspecific(key) == &started);
        }
    }
}

// The holder is suspended, and its task holds nothing. The task invites both ways of moving to another thread.
static void suspended_holder_keeps_thread(void)
{
    static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        spin_until(&started, 1);
    } else {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 1) {
            CHECK_EQ(pthread_mutex_lock(&mutex), 0);
#pragma omp task
            {
                started = 1;
                spin_for_a_while();
                ask_for_thread();
            }
#pragma omp taskwait
            CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
            finished = 1;
        } else {
            spin_until(&finished, 1);
        }
    }
}

static omp_lock_t lock;

static void initialise(void)
{
    started = 1;
    omp_set_lock(&lock);
    omp_unset_lock(&lock);
    finished++;
}

// The first member stays on its thread, and waits inside the callback until the others are about to call too.
static void meet_in_once(void (*call)(void))
{
    enum { MEMBERS = 8 };
    atomic_int arrived = 0;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(1)
#pragma omp parallel num_threads(MEMBERS)
    {
        if (omp_get_thread_num() == 1)
            omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() > 0)
            doze_until(&started, 1);
        arrived++;
        if (omp_get_thread_num() == 1) {
            doze_until(&arrived, MEMBERS);
            omp_unset_lock(&lock);
        }
        call();
        CHECK_EQ(finished, 1);
    }
}

static void call_posix_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CHECK_EQ(pthread_once(&once, initialise), 0);
}

static void call_c11_once(void)
{
    static once_flag once = ONCE_FLAG_INIT;
    call_once(&once, initialise);
}

static void members_meet_in_posix_once(void)
{
    meet_in_once(call_posix_once);
}

static void members_meet_in_c11_once(void)
{
    meet_in_once(call_c11_once);
}

static void open_inner_region(bool goes_deeper)
{
#pragma omp parallel num_threads(2)
    if (goes_deeper && omp_get_thread_num() == 1) {
        ask_for_thread();
#pragma omp parallel num_threads(2)
        finished++;
    }
}

// After a run of brief inner regions the outer team's threads no longer stay. A member that has moved to a thread of
// its own then wants them. A slow machine can hide the fault, but cannot invent one.
static void moved_member_opens_region(void)
{
    enum { REGIONS = 64, BRIEF = 50 };
    for (int region = 0; region <= REGIONS; region++) {
#pragma omp parallel num_threads(omp_get_num_procs())
#pragma omp master
        for (int i = 0; i <= BRIEF; i++)
            open_inner_region(region == REGIONS && i == BRIEF);
    }
    CHECK_EQ(finished, 2);
}

extern char __libc_single_threaded __attribute__((weak));

// While the flag is set, std::shared_ptr counts with instructions that a preemption can come between.
static void preempted_process_is_not_single_threaded(void)
{
#pragma omp parallel
#pragma omp single
    {
#pragma omp task untied priority(1)
        {
            doze_until(&started, 1);
            CHECK(!&__libc_single_threaded || !__libc_single_threaded);
            finished = 1;
        }
#pragma omp task
        {
            started = 1;
            spin_until(&finished, 1);
        }
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(first_member_binds_opener),  SCENARIO(suspended_holder_keeps_thread),
        SCENARIO(members_meet_in_posix_once), SCENARIO(members_meet_in_c11_once),
        SCENARIO(moved_member_opens_region),  SCENARIO(preempted_process_is_not_single_threaded),
    };
    omp_set_max_active_levels(3);
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
