// The last member of an inner team holds a lock across a barrier. A task that has preempted the team's opener waits for
// that lock, while the first member needs something of the outer team's only free thread to reach the barrier.
#include "sched/scenario.h"

#include <pthread.h>
#include <semaphore.h>

static const char *kind, *need;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t semaphore;
static atomic_int ready, is_preempted, is_released, finished;
static int team_size;

static void set_lock(bool takes)
{
    if (strcmp(kind, "mutex") == 0)
        CHECK_EQ((takes ? pthread_mutex_lock : pthread_mutex_unlock)(&mutex), 0);
    else if (strcmp(kind, "semaphore") == 0)
        CHECK_EQ((takes ? sem_wait : sem_post)(&semaphore), 0);
    else
        (takes ? flockfile : funlockfile)(stdout);
}

// A task keeps the opener on its thread, and a critical section needs that thread's number.
static void be_preempted(void)
{
    if (strcmp(need, "thread") == 0) {
#pragma omp task
        ready++;
#pragma omp taskwait
    } else {
        ready++;
    }
    spin_until(&is_preempted, 1);
#pragma omp critical
    CHECK(!is_released);
}

static void run_team(void)
{
#pragma omp parallel num_threads(team_size)
    {
        bool holds = omp_get_thread_num() == team_size - 1;
        if (holds) {
            set_lock(true);
            ready++;
        }
#pragma omp master
        be_preempted();
#pragma omp barrier
        if (holds) {
            is_released = 1;
            set_lock(false);
        }
    }
    finished++;
}

static void preempt_opener(void)
{
#pragma omp task
    run_team();
    doze_until(&ready, 2);
#pragma omp task priority(1)
    {
        is_preempted = 1;
        set_lock(true);
        CHECK(is_released);
        set_lock(false);
        finished++;
    }
    doze_until(&finished, 2);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3 && !sem_init(&semaphore, 0, 1));
    kind = argv[1], need = argv[2];
    team_size = omp_get_max_threads();
    omp_set_max_active_levels(2);
    direct(1, preempt_opener);
    return 0;
}
