#include "check.h"

int main(void)
{
    int ran = 0;
#pragma omp parallel
#pragma omp single
#pragma omp task
    ran++;
    CHECK_EQ(ran, 1);
    return 0;
}
