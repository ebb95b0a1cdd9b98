// A program to check and to compare. Macros give it habits that matter to libulmt.
#include <omp.h>
#include <stdio.h>

#ifdef THREAD_LOCAL
static _Thread_local volatile int mine;
#endif

void GOMP_from_the_future(void);

__attribute__((constructor)) static void announce(void)
{
    puts("the subject has run");
}

int main(void)
{
    int sum = 0;
#pragma omp parallel
#pragma omp single
#pragma omp task shared(sum)
    {
        sum++;
#ifdef THREAD_LOCAL
        sum += mine;
#endif
#ifdef THREAD_NUMBER
        sum += omp_get_thread_num();
#endif
#ifdef FUTURE
        GOMP_from_the_future();
#endif
    }
    return !sum;
}
