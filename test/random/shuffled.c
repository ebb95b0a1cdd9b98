// Prints the order in which one thread runs tasks that may run in any order, and checks those that may not.
#include "check.h"

#include <string.h>

enum { TASKS = 12 };

static char order[TASKS + 1];

static void note(int task)
{
    order[strlen(order)] = (char)('a' + task);
}

static void print_order(void)
{
    CHECK_EQ(strlen(order), TASKS);
    puts(order);
    memset(order, 0, sizeof order);
}

static void create(int priority)
{
    for (int task = 0; task < TASKS; task++) {
#pragma omp task priority(priority)
        note(task);
    }
}

static void released_together(void)
{
#pragma omp task depend(out : order)
    CHECK(!order[0]);
    for (int task = 0; task < TASKS; task++) {
#pragma omp task depend(in : order)
        note(task);
    }
#pragma omp task depend(out : order)
    print_order();
}

static void two_priorities(void)
{
    for (int task = 0; task < TASKS; task++) {
#pragma omp task priority(1 + task % 2)
        {
            CHECK_EQ(task % 2, strlen(order) < TASKS / 2);
            note(task);
        }
    }
}

int main(void)
{
    for (int priority = 0; priority < 2; priority++) {
#pragma omp parallel num_threads(1)
        create(priority);
        print_order();
#pragma omp parallel num_threads(1)
#pragma omp task priority(priority)
        {
            create(priority);
#pragma omp taskwait
            print_order();
        }
    }
#pragma omp parallel num_threads(1)
    released_together();
#pragma omp parallel num_threads(1)
    two_priorities();
    print_order();
}
