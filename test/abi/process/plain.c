#include "work.h"

int main(void)
{
    CHECK(omp_get_max_threads() > 1); /* not a serial answer, even if libgomp is not loaded yet */
    do_work();
    return 0;
}
