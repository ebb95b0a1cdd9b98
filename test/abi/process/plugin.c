/* With FUTURE it calls what libulmt cannot know. */
#include "work.h"

#include <omp.h>

int GOMP_future(void);

void plugin_run(void)
{
#ifdef FUTURE
    CHECK_EQ(GOMP_future(), 99);
#endif
    do_work();
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(2)
    CHECK_EQ(omp_get_num_teams(), 2);
}
