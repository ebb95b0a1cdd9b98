/* Each task has its own settings, inherited from its creator. Run with OMP_NUM_THREADS=3,2,5. */
#include "support.h"

#include <dlfcn.h>

static void set_all(int value)
{
    omp_set_num_threads(value);
    omp_set_max_active_levels(value);
    omp_set_schedule(value % 2 ? omp_sched_guided : omp_sched_dynamic, value);
    omp_set_default_device(value);
    omp_set_dynamic(value % 2);
}

static void check_all(int value)
{
    omp_sched_t schedule;
    int chunk;
    omp_get_schedule(&schedule, &chunk);
    CHECK_EQ(schedule, value % 2 ? omp_sched_guided : omp_sched_dynamic);
    CHECK_EQ(chunk, value);
    CHECK_EQ(omp_get_max_threads(), value);
    CHECK_EQ(omp_get_max_active_levels(), value);
    CHECK_EQ(omp_get_default_device(), value);
    CHECK_EQ(omp_get_dynamic(), value % 2);
}

static int default_team_size(void)
{
    int size = 0;
#pragma omp parallel shared(size)
#pragma omp masked
    size = omp_get_num_threads();
    return size;
}

static void keep_per_task(void)
{
    for (int value = 2; value < 30; value++) {
        set_all(value);
#pragma omp task untied
        {
            check_all(value);
            set_all(value + 100);
#pragma omp task
            check_all(value + 100);
#pragma omp taskyield
            check_all(value + 100);
        }
        check_all(value);
    }
#pragma omp taskwait
    check_all(29);
    set_all(2);
}

static void size_the_region_of_a_task(void)
{
#pragma omp task if (0)
    {
        set_all(4);
        CHECK_EQ(default_team_size(), 4);
        omp_set_max_active_levels(omp_get_active_level());
        CHECK_EQ(default_team_size(), 1);
    }
    CHECK_EQ(omp_get_max_active_levels(), 2);
}

static void follow_the_list(void)
{
    CHECK_EQ(omp_get_max_threads(), 3);
#pragma omp parallel
    {
        CHECK_EQ(omp_get_num_threads(), 3);
#pragma omp parallel
        {
            CHECK_EQ(omp_get_num_threads(), 2);
            CHECK_EQ(omp_get_max_threads(), 5);
            omp_set_num_threads(7);
#pragma omp parallel num_threads(1)
            CHECK_EQ(omp_get_max_threads(), 7);
        }
    }
}

/* As threadpoolctl does. */
static void notice_direct_calls(void)
{
    void *libgomp = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    CHECK(libgomp);
    ((void (*)(int))dlsym(libgomp, "omp_set_num_threads"))(6);
    CHECK_EQ(omp_get_max_threads(), 6);
    CHECK_EQ(default_team_size(), 6);
    omp_set_num_threads(4);
    CHECK_EQ(((int (*)(void))dlsym(libgomp, "omp_get_max_threads"))(), 4);
}

static void clamp_bad_values(void)
{
    omp_set_num_threads(-4);
    CHECK_EQ(omp_get_max_threads(), 1);
    omp_set_max_active_levels(-1);
    CHECK_EQ(omp_get_max_active_levels(), 2);
}

int main(void)
{
    follow_the_list();
    notice_direct_calls();
    in_every_place(keep_per_task);
    check_all(2);
    in_every_place(size_the_region_of_a_task);
    check_all(2);
    in_every_place(clamp_bad_values);
    return 0;
}
