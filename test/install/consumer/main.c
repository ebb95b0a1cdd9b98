/* Has no OpenMP of its own, so that the job can live in the program or in a shared library. */
#include "job.h"

#include <string.h>

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--no-preemption") == 0)
        return outlast_creator(2000) != 2000;
    return preempt_spinners(2) != 2;
}
