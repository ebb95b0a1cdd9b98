#include "base/topology.h"

#include "base/fork_gate.h"

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

// Each test has a process of its own, and so a discovery of its own.
static void discover(const char *machine)
{
    cr_assert_eq(setenv("HWLOC_SYNTHETIC", machine, 1), 0);
    topology_discover();
}

Test(topology, all_are_equally_far_before_the_discovery)
{
    cr_assert_eq(topology_distance(0, 0), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
}

Test(topology, each_level_that_is_not_shared_adds_one)
{
    discover("package:2 l3:2 l2:2 core:2 pu:2");
    for (int first = 0; first < 32; first++) {
        for (int second = 0; second < 32; second++) {
            unsigned expected = 0;
            while (first >> (expected + 1) != second >> (expected + 1))
                expected++;
            cr_assert_eq(topology_distance(first, second), expected, "from %d to %d", first, second);
        }
    }
    cr_assert_null(dlerror());
}

Test(topology, processors_go_by_the_kernels_numbers)
{
    discover("package:2 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)");
    cr_assert_eq(topology_distance(0, 4), 0);
    cr_assert_lt(topology_distance(0, 1), TOPOLOGY_FARTHEST);
    cr_assert_gt(topology_distance(0, 1), 0);
    cr_assert_eq(topology_distance(1, 2), TOPOLOGY_FARTHEST);
}

Test(topology, unknown_processors_are_farthest)
{
    discover("package:1 core:2 pu:1(indexes=0,5)");
    cr_assert_lt(topology_distance(0, 5), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(2, 3), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(0, 6), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(-1, 0), TOPOLOGY_FARTHEST);
}

Test(topology, a_processor_is_near_itself_without_a_core)
{
    discover("pu:2");
    cr_assert_eq(topology_distance(1, 1), 0);
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
}

Test(topology, this_machine_is_found)
{
    topology_discover();
    int here = topology_current_processor();
    cr_assert_eq(topology_distance(here, here), 0);
}

static void *discover_two_cores(void *unused)
{
    discover("core:2 pu:2");
    return unused;
}

Test(topology, a_fork_puts_the_discovery_off)
{
    pthread_t thread;
    fork_gate_close();
    cr_assert_eq(pthread_create(&thread, NULL, discover_two_cores, NULL), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    fork_gate_open_in_parent();
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
    discover_two_cores(NULL);
    cr_assert_eq(topology_distance(0, 1), 0);
}
