/*
 * Each thread's first task waits for a message that comes late, and the other tasks have as much work for it. A runtime
 * whose threads wait with their tasks needs twice the delay; one that does the work meanwhile needs it once.
 */
#include <stdatomic.h>

#include "messages.h"
#include "support/computation.h"

enum { TASKS_PER_THREAD = 50 };

static void send_late(double delay)
{
    int count = receive_number(0);
    sleep_for(delay);
    for (int i = 0; i < count; i++)
        send_number(i, i);
}

static void receive_and_work(double delay)
{
    static atomic_int finished;
    int threads = omp_get_max_threads(), steps = steps_for(delay / TASKS_PER_THREAD);
    double start = start_clock();
    send_number(0, threads);
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < threads * (1 + TASKS_PER_THREAD); i++) {
#pragma omp task untied
        {
            volatile uint64_t value = 1;
            for (int step = 0; i >= threads && step < steps; step++)
                value = compute_step(value);
            finished += i >= threads || receive_number(i) == i;
        }
    }
    report_time(start);
    verify(finished == threads * (1 + TASKS_PER_THREAD));
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 1, "SECONDS (by which the messages are late)");
    double delay = parse_real("SECONDS", argv[1], 0, 60);
    open_channels(true);
    (side ? send_late : receive_and_work)(delay);
    close_channels();
    return 0;
}
