/* Prints what every member of three levels of teams is told about itself, in a fixed order. */
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

enum { LEVELS = 3, MOST_MEMBERS = 8, MOST_PLACES = 16, LINE = 256 };

static char lines[MOST_MEMBERS][MOST_MEMBERS][MOST_MEMBERS][LEVELS][LINE];

static int number_at(int level)
{
    return level <= omp_get_level() ? omp_get_ancestor_thread_num(level) : 0;
}

static void check_binding(int place)
{
    int processors[CPU_SETSIZE];
    cpu_set_t expected = {0}, actual;
    omp_get_place_proc_ids(place, processors);
    for (int i = 0; i < omp_get_place_num_procs(place); i++)
        CPU_SET(processors[i], &expected);
    CHECK(!sched_getaffinity(0, sizeof actual, &actual));
    CHECK(CPU_EQUAL(&expected, &actual));
}

static void describe(void)
{
    int level = omp_get_level(), place = omp_get_place_num(), partition[MOST_PLACES] = {0};
    CHECK(omp_get_num_threads() <= MOST_MEMBERS && omp_get_num_places() <= MOST_PLACES);
    omp_get_partition_place_nums(partition);
    snprintf(lines[number_at(1)][number_at(2)][number_at(3)][level - 1], LINE,
             "%d.%d.%d level %d active %d member %d/%d outer size %d next %d bind %d place %d of %d from %d\n",
             number_at(1), number_at(2), number_at(3), level, omp_get_active_level(), omp_get_thread_num(),
             omp_get_num_threads(), omp_get_team_size(level - 1), omp_get_max_threads(), omp_get_proc_bind(), place,
             omp_get_partition_num_places(), partition[0]);
    if (place >= 0)
        check_binding(place);
}

/* With `only_first`, one team at a time competes for the thread limit. */
static void descend(int only_first)
{
#pragma omp parallel
    {
        describe();
#pragma omp barrier
        if (omp_get_level() < LEVELS && !(only_first && omp_get_thread_num()))
            descend(only_first);
        describe();
    }
}

int main(int argc, char **argv)
{
    descend(argc > 1 && !strcmp(argv[1], "first"));
    for (size_t offset = 0; offset < sizeof lines; offset += LINE)
        fputs((char *)lines + offset, stdout);
    return 0;
}
