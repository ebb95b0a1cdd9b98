// Programs that cannot finish unless tasks are micro-threads.
#include "scenario.h"

#include <pthread.h>

static atomic_int started, finished, released;
static int team_size;
static omp_event_handle_t trigger;

static void *fulfil_once_all_spin(void *unused)
{
    doze_until(&started, team_size);
    omp_fulfill_event(trigger);
    return unused;
}

// Every thread spins in a tied task until an urgent one, released from a plain thread, has run.
static void urgent_task(void)
{
    pthread_t outsider;
#pragma omp parallel
#pragma omp single
    {
        team_size = omp_get_num_threads();
        omp_event_handle_t event;
#pragma omp task detach(event) depend(out : trigger) priority(2)
        finished++;
        trigger = event;
#pragma omp task depend(in : trigger) priority(3)
        released = 1;
        for (int i = 0; i < team_size; i++) {
#pragma omp task priority(1)
            {
                started++;
                spin_until(&released, 1);
            }
        }
        CHECK(pthread_create(&outsider, NULL, fulfil_once_all_spin, NULL) == 0);
    }
    pthread_join(outsider, NULL);
    CHECK_EQ(finished, 1);
}

enum { STAGES = 5, ITEMS = 200 };
static atomic_int mailboxes[STAGES]; // what each stage has passed on; 0 if it has been taken

static int receive_from(int stage)
{
    while (!mailboxes[stage]) {
#pragma omp taskyield
    }
    return atomic_exchange(&mailboxes[stage], 0);
}

static void pass_on(int stage, int item)
{
    while (mailboxes[stage]) {
#pragma omp taskyield
    }
    mailboxes[stage] = item;
}

static void run_stage(int stage)
{
    for (int i = 1; i <= ITEMS; i++) {
        int item = stage == 0 ? i : receive_from(stage - 1);
        CHECK_EQ(item, i + stage);
        if (stage < STAGES - 1)
            pass_on(stage, item + 1);
    }
    finished++;
}

static void polling_pipeline(void)
{
#pragma omp parallel
#pragma omp single
    for (int stage = 0; stage < STAGES; stage++) {
#pragma omp task GIVES_WAY
        run_stage(stage);
    }
    CHECK_EQ(finished, STAGES);
}

// Every 16th yield, which is to let neglected tasks in, is one under the lock, and so can let in none.
static void crowd_of_pollers(void)
{
    enum { POLLERS = 300 };
#pragma omp parallel num_threads(1)
    for (int i = 0; i < POLLERS; i++) {
#pragma omp task GIVES_WAY
        for (started++; started < POLLERS;) {
#pragma omp taskyield
#pragma omp critical
            {
#pragma omp taskyield
            }
        }
    }
}

// libgomp makes the creator run a task once 64 for each thread are queued, and so does libulmt unless it is relaxed.
static void patient_creator(void)
{
    enum { TASKS = 2000 };
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < TASKS; i++) {
#pragma omp task
            {
                spin_until(&released, 1);
                finished++;
            }
        }
        released = 1;
    }
    CHECK_EQ(finished, TASKS);
}

static void lock_waiters(void)
{
    enum { WAITERS = 4 };
    static omp_lock_t lock;
    static atomic_int held;
    omp_init_lock(&lock);
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        {
            omp_set_lock(&lock);
            held = 1;
            spin_until(&started, WAITERS);
            omp_unset_lock(&lock);
        }
        doze_until(&held, 1);
        for (int i = 0; i < WAITERS; i++) {
#pragma omp task
            {
                started++;
                omp_set_lock(&lock);
                finished++;
                omp_unset_lock(&lock);
            }
        }
    }
    CHECK_EQ(finished, WAITERS);
}

// Each task is preempted by the next, and none can end before the last has run.
static void climb(void)
{
    enum { STEPS = 20 };
    for (int step = 1; step <= STEPS; step++) {
#pragma omp task priority(step)
        {
            started++;
            spin_until(&started, STEPS);
        }
        doze_until(&started, step);
    }
}

static void nested_preemptions(void)
{
    direct(1, climb);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(urgent_task),        SCENARIO(polling_pipeline),
                                                SCENARIO(patient_creator),    SCENARIO(lock_waiters),
                                                SCENARIO(nested_preemptions), SCENARIO(crowd_of_pollers)};
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
