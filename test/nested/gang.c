/*
 * The members of a gang run on distinct threads, even when every thread has work of its own; and gangs that compete
 * for the same threads all end. With the argument "calls", ulmt_gang_begin chooses the regions.
 */
#include <omp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <ulmt.h>

#include "check.h"
#include "thread_id.h"

#pragma weak ulmt_gang_begin
#pragma weak ulmt_gang_end

enum { MOST_MEMBERS = 64, ROUNDS = 10 };

static bool uses_calls;

static bool gang_had_distinct_threads(int size)
{
    long threads[MOST_MEMBERS];
    atomic_int arrived = 0;
    if (uses_calls)
        ulmt_gang_begin();
#pragma omp parallel num_threads(size)
    {
        threads[omp_get_thread_num()] = unseen_thread_id();
        for (arrived++; arrived < size;)
            ;
    }
    if (uses_calls)
        ulmt_gang_end();
    for (int i = 0; i < size; i++)
        for (int j = 0; j < i; j++)
            if (threads[i] == threads[j])
                return false;
    return true;
}

int main(int argc, char **argv)
{
    (void)argv;
    uses_calls = argc > 1;
    CHECK(ulmt_gang_begin && omp_get_max_threads() <= MOST_MEMBERS);
    omp_set_max_active_levels(2);
    atomic_bool is_done = false;
#pragma omp parallel
    {
        /* A thread that the kernel keeps waiting loses its member to another, so one success is asked for. */
        while (!is_done)
            if (omp_get_thread_num() == 0)
                is_done = gang_had_distinct_threads(omp_get_num_threads());
        for (int round = 0; round < ROUNDS; round++)
            gang_had_distinct_threads(omp_get_num_threads() + round % 2);
    }
    return 0;
}
