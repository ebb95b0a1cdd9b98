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

/* The holder of a lock that knows its owner by the thread lets other members run there, and they must not get in. */
static void hold_while_asleep(int *holders)
{
    CHECK_EQ(++*(volatile int *)holders, 1);
    nap();
    --*(volatile int *)holders;
}

static void under_locks_of_the_thread(struct shared *shared)
{
    static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    static int holders[3];
    (void)shared;
    CHECK(!pthread_mutex_lock(&mutex) && !pthread_mutex_trylock(&mutex));
    hold_while_asleep(&holders[0]);
    CHECK(!pthread_mutex_unlock(&mutex) && !pthread_mutex_unlock(&mutex));
    CHECK(!pthread_rwlock_wrlock(&lock));
    hold_while_asleep(&holders[1]);
    CHECK(!pthread_rwlock_unlock(&lock));
    flockfile(stdout);
    hold_while_asleep(&holders[2]);
    funlockfile(stdout);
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
    static check_function *const checks[] = {
        by_spinning, by_yielding, by_sleeping, by_condition, by_semaphore, under_a_lock, under_locks_of_the_thread};
    return check_in_shapes(argc, argv, checks, sizeof checks / sizeof *checks);
}
