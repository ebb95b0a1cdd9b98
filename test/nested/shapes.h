/* Runs a check in teams of several shapes. The check is called by every member of the innermost team. */
#ifndef ULMT_TEST_SHAPES_H
#define ULMT_TEST_SHAPES_H

#include <omp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

enum { ITERATIONS = 96, MOST_MEMBERS = 64 };

/* What a team's members share; zero when the region starts. */
struct shared {
    atomic_int hits[ITERATIONS];
    int cells[ITERATIONS][4];
    atomic_int count;
    long sum;
    int last;
};

typedef void check_function(struct shared *shared);

static inline void in_team(check_function *check, int size)
{
    struct shared shared = {0};
#pragma omp parallel num_threads(size)
    {
        CHECK_EQ(omp_get_num_threads(), size);
        check(&shared);
    }
}

/* OMP_NUM_THREADS is the size of the innermost team. */
static inline void in_shape(const char *shape, check_function *check)
{
    int size = omp_get_max_threads();
    CHECK(size <= MOST_MEMBERS);
    omp_set_max_active_levels(3);
    if (!strcmp(shape, "flat")) {
        in_team(check, size);
    } else if (!strcmp(shape, "nested")) {
#pragma omp parallel num_threads(2)
        in_team(check, size);
    } else if (!strcmp(shape, "tasks")) {
#pragma omp parallel num_threads(2)
#pragma omp single
        for (int i = 0; i < 3; i++) {
#pragma omp task priority(i)
            in_team(check, size);
        }
    } else {
        CHECK(!strcmp(shape, "deep"));
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
        in_team(check, size);
    }
}

/* Arguments: the shapes. Runs each check in each twice, so that teams and records are reused. */
static inline int check_in_shapes(int argc, char **argv, check_function *const *checks, size_t count)
{
    CHECK(argc > 1);
    for (int shape = 1; shape < argc; shape++)
        for (size_t i = 0; i < 2 * count; i++)
            in_shape(argv[shape], checks[i % count]);
    return 0;
}

#endif
