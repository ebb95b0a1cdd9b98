/*
 * Each thread's first task waits for a message that comes late, and the other tasks have as much work for it. A runtime
 * whose threads wait with their tasks needs twice the delay; one that does the work meanwhile needs it once.
 */
#include <stdatomic.h>

#include "messages.h"

enum { TASKS_PER_THREAD = 50 };

static void send_late(double delay)
{
    int count = receive_number(0);
    sleep_for(delay);
    for (int i = 0; i < count; i++)
        send_number(i, i);
}

static void receive_and_work(long steps)
{
    static atomic_int finished;
    int threads = omp_get_max_threads();
    double start = start_clock();
    send_number(0, threads);
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < threads * (1 + TASKS_PER_THREAD); i++) {
#pragma omp task untied
        finished += i < threads ? receive_number(i) == i : work(i, steps) == expected_work(i, steps);
    }
    report_time(start);
    verify(finished == threads * (1 + TASKS_PER_THREAD));
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "SECONDS (by which the messages are late) STEPS (of each of a thread's 50 other tasks)");
    double delay = parse_real("SECONDS", argv[1], 0, 60);
    long steps = parse_integer("STEPS", argv[2], 0, INT_MAX);
    open_channels(true);
    if (side)
        send_late(delay);
    else
        receive_and_work(steps);
    close_channels();
    return 0;
}
