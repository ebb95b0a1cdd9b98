// ThreadSanitizer keeps a copy of each thread's call stack, which a task that went on elsewhere would pop too far.
#include "check.h"

static long fibonacci(int n)
{
    if (n < 2)
        return n;
    long a, b;
#pragma omp task shared(a) untied
    a = fibonacci(n - 1);
#pragma omp task shared(b) untied
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

int main(void)
{
#pragma omp parallel
#pragma omp single
    CHECK_EQ(fibonacci(20), 6765);
    return 0;
}
