/* Members that already share threads load a library whose regions need kernel threads. */
#include <dlfcn.h>
#include <omp.h>

#include "check.h"

enum { INNER = 4, ROUNDS = 10 };

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    omp_set_max_active_levels(3);
#pragma omp parallel
#pragma omp parallel num_threads(INNER)
    {
        void (*work)(int);
#pragma omp single copyprivate(work)
        work = dlsym(dlopen(argv[1], RTLD_NOW), "work");
        CHECK(work);
        for (int round = 0; round < ROUNDS; round++)
            work(INNER * omp_get_ancestor_thread_num(1) + omp_get_thread_num());
    }
    return 0;
}
