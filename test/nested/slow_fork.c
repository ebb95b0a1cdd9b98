/* A member holds up another while its fork has one lock of the allocator and waits for the next. No thread can be
 * started from there. */
#include <malloc.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static atomic_bool is_wanted, may_fork, has_forked;

/* malloc_stats prints under the lock of each arena. */
static ssize_t linger_in_second_arena(void *unused, const char *text, size_t length)
{
    (void)unused;
    if (memmem(text, length, "Arena 1", strlen("Arena 1"))) {
        may_fork = true;
        usleep(500000);
    }
    return (ssize_t)length;
}

static void *hold_arena(void *unused)
{
    FILE *real = stderr, *slow = fopencookie(NULL, "w", (cookie_io_functions_t){.write = linger_in_second_arena});
    CHECK(slow && !setvbuf(slow, NULL, _IONBF, 0));
    while (!is_wanted)
        usleep(1000);
    stderr = slow;
    malloc_stats();
    stderr = real;
    may_fork = true; /* another allocator has no such arena */
    CHECK(!fclose(slow));
    return unused;
}

static pid_t fork_slowly(void)
{
    for (is_wanted = true; !may_fork;)
        ;
    pid_t child = fork();
    if (!child)
        _exit(0);
    has_forked = true;
    return child;
}

static void await_fork(void)
{
    while (!has_forked)
        ;
}

int main(void)
{
    pthread_t holder;
    pid_t child = -1;
    CHECK(!pthread_create(&holder, NULL, hold_arena, NULL));
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(omp_get_num_procs())
    {
#pragma omp master
#pragma omp parallel num_threads(2)
        {
#pragma omp master
            child = fork_slowly();
            await_fork();
        }
        await_fork();
    }
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    CHECK(!pthread_join(holder, NULL));
    return 0;
}
