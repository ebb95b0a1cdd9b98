#include "job.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static atomic_int spinning, gate, released, finished;
static int spinners;
static omp_event_handle_t arrival;

static void spin_until_released(void)
{
    spinning++;
    while (!released)
        continue;
    finished++;
}

static void *announce_arrival(void *unused)
{
    while (spinning < spinners)
        sched_yield();
    omp_fulfill_event(arrival);
    return unused;
}

/* Every thread spins in a task of low priority until an urgent task runs. */
int preempt_spinners(int threads)
{
    pthread_t announcer;
    spinners = threads;
#pragma omp parallel num_threads(threads)
#pragma omp single
    {
        omp_event_handle_t event;
#pragma omp task detach(event) depend(out : gate) priority(3)
        gate = 1;
#pragma omp task depend(in : gate) priority(3)
        released = gate;
        arrival = event;
        pthread_create(&announcer, NULL, announce_arrival, NULL);
        for (int i = 0; i < threads; i++) {
#pragma omp task priority(1)
            spin_until_released();
        }
    }
    pthread_join(announcer, NULL);
    return finished;
}

/* libgomp makes the creator run one of these itself, before it can release them. Needs ULMT_TIED=relaxed, but no
 * preemption. */
int outlast_creator(int tasks)
{
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < tasks; i++) {
#pragma omp task
            spin_until_released();
        }
        released = 1;
    }
    return finished;
}
