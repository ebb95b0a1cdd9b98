/*
 * Many tasks wait for a message each, and the tasks that send those are created last. In between all wait for a while,
 * which is not part of the time.
 */
#include <stdatomic.h>
#include <sys/resource.h>

#include "messages.h"

static atomic_int waiting, received;

/* Returns how long that has taken. */
static double let_all_wait(int count, double seconds)
{
    while (waiting < count)
        sleep_for(1e-3);
    double start = seconds_now();
    clock_t used = clock();
    sleep_for(seconds);
    report("busy_percent", 100.0 * (double)(clock() - used) / CLOCKS_PER_SEC / (seconds_now() - start));
    return seconds_now() - start;
}

int main(int argc, char **argv)
{
    expect_arguments(argc, 2, "TASKS SECONDS (for which all wait)");
    int count = parse_integer("TASKS", argv[1], 1, 30000);
    double seconds = parse_real("SECONDS", argv[2], 0, 60);
    open_channels(false);
    double start = start_clock();
#pragma omp parallel
#pragma omp single
    {
        for (int i = 0; i < count; i++) {
#pragma omp task untied
            {
                waiting++;
                received += receive_number(i);
            }
        }
#pragma omp task untied
        {
            start += let_all_wait(count, seconds);
            for (int i = 0; i < count; i++) {
#pragma omp task untied
                send_number(i, 1);
            }
        }
    }
    report_time(start);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    report("mb", (double)usage.ru_maxrss / 1024);
    verify(received == count);
    close_channels();
    return 0;
}
