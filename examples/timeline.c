/*
 * An urgent task arrives while both threads run long ones. The picture in docs/observing.md comes from:
 *
 *     ulmt run --trace=trace.json -- examples/timeline && ulmt report trace.json --output=timeline.svg
 */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>

#include "support/measure.h"

enum { THREADS = 2, BATCHES = 4, REQUESTS = 3, BATCH_STEPS = 1000000, REQUEST_STEPS = 150000 };

static omp_event_handle_t arrival[REQUESTS];
static double arrived[REQUESTS], started[REQUESTS];
static _Atomic uint64_t checksum;

static void compute(int steps)
{
    uint64_t value = 1;
    for (int i = 0; i < steps; i++)
        value = scramble(value);
    checksum += value;
}

/* Stands for a thread that reads a socket. */
static void *receive(void *unused)
{
    for (int i = 0; i < REQUESTS; i++) {
        sleep_for(2e-3);
        arrived[i] = seconds_now();
        omp_fulfill_event(arrival[i]);
    }
    return unused;
}

/* The first task completes when the request arrives, and so releases the second. */
static void request(int i)
{
    omp_event_handle_t event = {0};
#pragma omp task detach(event) depend(out : arrived[i]) priority(3)
    started[i] = 0;
    arrival[i] = event;
#pragma omp task depend(in : arrived[i]) priority(3)
    {
        started[i] = seconds_now();
        compute(REQUEST_STEPS);
    }
}

static void batch(void)
{
#pragma omp task priority(1)
    compute(BATCH_STEPS);
}

int main(void)
{
    pthread_t receiver;
#pragma omp parallel num_threads(THREADS)
    {
#pragma omp barrier /* both threads have started */
#pragma omp single
        {
            for (int i = 0; i < REQUESTS; i++)
                request(i);
            if (pthread_create(&receiver, NULL, receive, NULL) != 0)
                abort();
            for (int i = 0; i < BATCHES; i++)
                batch();
        }
    }
    pthread_join(receiver, NULL);
    for (int i = 0; i < REQUESTS; i++)
        printf("request %d started after %.0f us\n", i, 1e6 * (started[i] - arrived[i]));
    return 0;
}
