// An extension for R or Python. Its tasks call back into their host, on thread 0 only, and the host checks its stack.
#include "check.h"

#include <omp.h>
#include <string.h>

enum { LEAST_CALLS = 2000, TERMS = 1000 };

static void (*call_host)(void);
static int is_untied, has_priorities, calls;

static void add_range(int first, int count, int *sum)
{
    if (count == 1) {
        if (omp_get_thread_num() == 0) {
            call_host();
            calls++;
        }
        *sum = first;
        return;
    }
    int sums[2], counts[] = {count / 2, count - count / 2};
    for (int half = 0; half < 2; half++) {
        if (is_untied) {
#pragma omp task untied shared(sums)
            add_range(first + half * counts[0], counts[half], &sums[half]);
        } else {
#pragma omp task priority(has_priorities ? 20 - __builtin_popcount(count) + half : 0) shared(sums)
            add_range(first + half * counts[0], counts[half], &sums[half]);
        }
    }
#pragma omp taskyield
#pragma omp taskwait
    *sum = sums[0] + sums[1];
}

// Adds the numbers from 1 to TERMS, again and again until thread 0 has had its share. Returns the number of calls.
int add_in_tasks(const char *form, void (*callback)(void), int *sum)
{
    is_untied = strcmp(form, "untied") == 0;
    has_priorities = strcmp(form, "priorities") == 0;
    CHECK(is_untied || has_priorities || strcmp(form, "plain") == 0);
    call_host = callback;
    while (calls < LEAST_CALLS) {
#pragma omp parallel
#pragma omp master
        add_range(1, TERMS, sum);
        CHECK_EQ(*sum, TERMS * (TERMS + 1) / 2);
    }
    return calls;
}

void R_CheckUserInterrupt(void) __attribute__((weak));

// For R's .C
void add_for_r(char **form, int *sum)
{
    add_in_tasks(*form, R_CheckUserInterrupt, sum);
}
