/* A member asks for its thread when it cannot leave it. The argument says why. */
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sched/scenario.h"

static void ask(void)
{
    CHECK(gettid() > 0);
}

static void after_errno(void)
{
    *(volatile int *)&errno = 0;
    ask();
}

static void under_lock(void)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    ask();
    pthread_mutex_unlock(&mutex);
}

static void in_region(void)
{
#pragma omp parallel num_threads(2)
    ask();
}

static int compare(const void *one, const void *other)
{
    ask();
    return *(const int *)one - *(const int *)other;
}

static void in_callback(void)
{
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
}

/* Once it has a thread of its own, none of these is worth a line. */
static void in_time(void)
{
    ask();
    after_errno();
    under_lock();
    in_callback();
    in_region();
}

int main(int argc, char **argv)
{
    static const struct scenario ways[] = {{"errno", after_errno},
                                           {"lock", under_lock},
                                           {"region", in_region},
                                           {"library", in_callback},
                                           {"in_time", in_time}};
    CHECK(argc == 2);
    omp_set_max_active_levels(3);
#pragma omp parallel num_threads(2)
#pragma omp parallel
    CHECK_EQ(run_scenario(argv[1], ways, COUNT_OF(ways)), 0);
    return 0;
}
