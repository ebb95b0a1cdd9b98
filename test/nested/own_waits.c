/* Members that wait for each other behind the runtime's back all get to run, however few the threads. */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <unistd.h>

#include "shapes.h"

enum { ROUNDS = 3 };

static void meet(struct shared *shared, void (*pause)(void))
{
    for (int round = 1; round <= ROUNDS; round++) {
        shared->count++;
        while (shared->count < round * omp_get_num_threads())
            pause();
    }
}

static void relax(void)
{
    __builtin_ia32_pause();
}

static void yield(void)
{
    sched_yield();
}

static void nap(void)
{
    usleep(50);
}

static void by_spinning(struct shared *shared)
{
    meet(shared, relax);
}

static void by_yielding(struct shared *shared)
{
    meet(shared, yield);
}

static void by_sleeping(struct shared *shared)
{
    meet(shared, nap);
}

static void by_condition(struct shared *shared)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t arrival = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    shared->last++;
    pthread_cond_broadcast(&arrival);
    while (shared->last < omp_get_num_threads())
        pthread_cond_wait(&arrival, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void by_semaphore(struct shared *shared)
{
    sem_t own, *turnstile;
#pragma omp single copyprivate(turnstile)
    CHECK(!sem_init(turnstile = &own, 0, 0));
    if (++shared->count < omp_get_num_threads())
        CHECK(!sem_wait(turnstile));
    CHECK_EQ(shared->count, omp_get_num_threads());
    sem_post(turnstile);
#pragma omp barrier
}

/* Each member holds an OpenMP lock while it spins. */
static void under_a_lock(struct shared *shared)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
    meet(shared, relax);
    omp_unset_lock(&lock);
    omp_destroy_lock(&lock);
}

int main(int argc, char **argv)
{
    static check_function *const checks[] = {by_spinning,  by_yielding,  by_sleeping,
                                             by_condition, by_semaphore, under_a_lock};
    return check_in_shapes(argc, argv, checks, sizeof checks / sizeof *checks);
}
