// Code that reaches libgomp past libulmt must not notice that a team is kept open.
#include "teams.h"

#include <dlfcn.h>

static void *find(const char *file, int flags, const char *name)
{
    void *library = dlopen(file, RTLD_LAZY | flags);
    CHECK(library);
    void *function = dlsym(library, name);
    CHECK(function);
    return function;
}

// As threadpoolctl calls it.
#define DIRECTLY(name) ((__typeof__(&(name)))find("libgomp.so.1", RTLD_NOLOAD, #name))

static void through_dlsym(void)
{
    static const int sizes[] = {4, 2, 6, 1, 3};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        DIRECTLY(omp_set_num_threads)(sizes[i]);
        DIRECTLY(omp_set_default_device)((int)i);
#pragma omp parallel
        {
            CHECK_EQ(omp_get_num_threads(), sizes[i]);
            CHECK_EQ(DIRECTLY(omp_get_thread_num)(), omp_get_thread_num());
            CHECK_EQ(DIRECTLY(omp_get_num_threads)(), sizes[i]);
            CHECK_EQ(DIRECTLY(omp_get_team_size)(1), sizes[i]);
            CHECK_EQ(DIRECTLY(omp_in_parallel)(), sizes[i] > 1);
            CHECK_EQ(DIRECTLY(omp_get_max_threads)(), sizes[i]);
            CHECK_EQ(DIRECTLY(omp_get_default_device)(), i);
        }
        CHECK_EQ(DIRECTLY(omp_in_parallel)(), false);
        CHECK_EQ(DIRECTLY(omp_get_level)(), 0);
        CHECK_EQ(DIRECTLY(omp_get_num_threads)(), 1);
        CHECK_EQ(DIRECTLY(omp_get_max_threads)(), sizes[i]);
    }
    CHECK_EQ(DIRECTLY(omp_pause_resource_all)(omp_pause_soft), 0);
    await_thread_count(1);
}

static _Thread_local int own_value;

static void set_own_values(int size)
{
#pragma omp parallel num_threads(size)
    own_value = omp_get_thread_num() + 1;
}

static void expect_own_value(void)
{
    CHECK_EQ(own_value, DIRECTLY(omp_get_thread_num)() + 1);
}

static void do_nothing(void)
{
}

// Nesting is off.
static void open_inactive_region(void)
{
#pragma omp parallel num_threads(3)
    CHECK_EQ(omp_get_num_threads(), 1);
}

static void deep_binding(void)
{
    run_team(5);
    void (*add_share)(long *) = find(PLUGIN, RTLD_DEEPBIND, "add_share");
    int (*run_region)(void (*)(void)) = find(PLUGIN, RTLD_DEEPBIND, "run_region");
    for (int size = 4; size > 1; size--) {
        omp_set_num_threads(size);
        long alone = 0, together = 0;
        add_share(&alone);
#pragma omp parallel
        {
            add_share(&together);
            CHECK_EQ(run_region(do_nothing), 1);
        }
        CHECK(alone == 5050 && together == 5050);
        CHECK_EQ(run_region(open_inactive_region), size);
        run_team(size);
    }
    CHECK_EQ(omp_pause_resource_all(omp_pause_soft), 0);
    await_thread_count(1);
}

static void deep_tasks_and_threads(void)
{
    set_own_values(4);
    int (*run_region)(void (*)(void)) = find(PLUGIN, RTLD_DEEPBIND, "run_region");
    void (*create_task)(int *) = find(PLUGIN, RTLD_DEEPBIND, "create_task");
    omp_set_num_threads(4);
    for (int round = 0; round < 3; round++) {
        CHECK_EQ(run_region(expect_own_value), 4);
        int tasks = 0;
#pragma omp parallel
        {
            expect_own_value();
            create_task(&tasks);
        }
        CHECK_EQ(tasks, 4);
    }
}

static void run_team_of_three(void)
{
    run_team(3);
}

// A library without OpenMP changes nothing, and not even one with it keeps a child from having teams.
static void deep_binding_elsewhere(void)
{
    set_own_values(4);
    find("libm.so.6", RTLD_DEEPBIND, "cos");
    for (int round = 0; round < 2; round++) {
#pragma omp parallel num_threads(4)
        expect_own_value();
        run_team(2);
    }
    find(PLUGIN, RTLD_DEEPBIND, "run_region");
    run_team(3);
    in_child(run_team_of_three);
}

// libgomp would end the threads that a smaller team does not need.
static void kept_beside_plugin(void)
{
    find(PLUGIN, 0, "run_region");
    set_own_values(4);
    run_team(2);
#pragma omp parallel num_threads(4)
    expect_own_value();
}

static void late_stand_down(void)
{
    set_own_values(4);
    find(FUTURE_PLUGIN, 0, "plugin_run");
#pragma omp parallel num_threads(4)
    expect_own_value();
    run_team(4);
    CHECK_EQ(thread_count(), 4);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(through_dlsym),          SCENARIO(deep_binding),
                                                SCENARIO(deep_tasks_and_threads), SCENARIO(deep_binding_elsewhere),
                                                SCENARIO(kept_beside_plugin),     SCENARIO(late_stand_down)};
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
