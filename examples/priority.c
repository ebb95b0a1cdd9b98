#include <stdio.h>

int main(void)
{
    _Atomic int stop = 0;
#pragma omp parallel num_threads(1)
#pragma omp task
    {
        puts("the long task starts");
#pragma omp task priority(1)
        stop = 1;
        while (!stop) /* stands for a long computation */
            continue;
        puts("the urgent task has stopped it");
    }
}
