/* Built without unwind tables, so that nothing here can be switched out. The argument names the case. */
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static atomic_bool has_spoken;
static int errors[2], real_errors;

static void *pass_line_on(void *unused)
{
    char line[1024];
    ssize_t length = read(errors[0], line, sizeof line);
    CHECK(dup2(real_errors, STDERR_FILENO) >= 0 && length > 0 && write(STDERR_FILENO, line, length) == length);
    has_spoken = true;
    return unused;
}

static void spin_for(double seconds)
{
    for (double end = omp_get_wtime() + seconds; omp_get_wtime() < end;)
        for (volatile int i = 0; i < 10000; i++)
            ;
}

/* Every thread runs a task that goes on until libulmt has said why the urgent one waits. */
static void keep_urgent_task_waiting(void)
{
    pthread_t reader;
    CHECK(!pipe(errors) && (real_errors = dup(STDERR_FILENO)) >= 0 && dup2(errors[1], STDERR_FILENO) >= 0);
    CHECK(!pthread_create(&reader, NULL, pass_line_on, NULL));
    atomic_int started = 0;
#pragma omp parallel
#pragma omp task
    {
        if (++started == omp_get_num_threads()) {
#pragma omp task priority(1)
            CHECK(has_spoken);
        }
        while (!has_spoken)
            ;
        spin_for(0.3); /* a second line would come now */
    }
    CHECK(!pthread_join(reader, NULL));
}

/* The task is interrupted, but the urgent task that it was for has run by then. */
static void keep_nothing_waiting(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
    {
#pragma omp task priority(1)
        has_spoken = false;
#pragma omp taskwait
        spin_for(0.5);
    }
}

static void meet_by_spinning(void)
{
    enum { ROUNDS = 3 };
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        atomic_int arrived = 0;
#pragma omp parallel
        for (int round = 1, size = omp_get_num_threads(); round <= ROUNDS; round++)
            for (arrived++; arrived < round * size;)
                ;
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (!strcmp(argv[1], "urgent"))
        keep_urgent_task_waiting();
    else if (!strcmp(argv[1], "passing"))
        keep_nothing_waiting();
    else
        meet_by_spinning();
    return 0;
}
