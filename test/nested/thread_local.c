/* Each member of an inner team has its own threadprivate variables. */
#include <omp.h>

#include "check.h"

static int mine;
#pragma omp threadprivate(mine)

int main(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel
    {
        int outer = mine = 100 * omp_get_thread_num();
#pragma omp parallel num_threads(4) copyin(mine)
        {
            CHECK_EQ(mine, outer);
            mine += omp_get_thread_num();
#pragma omp barrier
            CHECK_EQ(mine, outer + omp_get_thread_num());
        }
        CHECK_EQ(mine, outer);
    }
    return 0;
}
