/* Several threads of a program share the helpers, which outlive neither a pause nor the program's own threads. */
#include <dirent.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"

enum { CALLERS = 3, ROUNDS = 20, INNER = 4 };

static int count_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void *run_regions(void *unused)
{
    omp_set_max_active_levels(2);
    for (int round = 0; round < ROUNDS; round++) {
        atomic_int arrived = 0;
#pragma omp parallel num_threads(1)
#pragma omp parallel num_threads(INNER)
        {
            arrived++;
#pragma omp barrier
            CHECK_EQ(arrived, INNER);
        }
    }
    return unused;
}

int main(void)
{
    int threads_at_start = count_threads();
    run_regions(NULL);
    CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
    while (count_threads() > threads_at_start)
        usleep(1000);

    for (int i = 0; i < CALLERS; i++) {
        pthread_t caller;
        CHECK(!pthread_create(&caller, NULL, run_regions, NULL) && !pthread_detach(caller));
    }
    run_regions(NULL);
    pthread_exit(NULL); /* the process ends with its last thread */
}
