#include "base/topology.h"

#include "base/fork_gate.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Each test has a process of its own, and so a tree and a discovery of its own.
static char tree[] = "/tmp/ulmt-topology-XXXXXX";

static void make_tree(void)
{
    cr_assert(mkdtemp(tree) && chdir(tree) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *where)
{
    (void)status, (void)kind, (void)where;
    return remove(path);
}

static void remove_tree(void)
{
    nftw(tree, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(topology, .init = make_tree, .fini = remove_tree);

static void write_file(char *path, const char *line)
{
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fprintf(file, "%s\n", line) > 0 && fclose(file) == 0);
}

static void set_possible(const char *list)
{
    write_file((char[]){"possible"}, list);
}

static void set_siblings(int processor, const char *kind, const char *list)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "cpu%d/topology/%s_siblings_list", processor, kind);
    write_file(path, list);
}

static void set_cache(int processor, int index, const char *level, const char *type, const char *list)
{
    const char *const files[][2] = {{"level", level}, {"type", type}, {"shared_cpu_list", list}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "cpu%d/cache/index%d/%s", processor, index, files[i][0]);
        write_file(path, files[i][1]);
    }
}

// The aligned run of so many processors that holds this one.
static const char *run_around(int processor, int size)
{
    static char list[32];
    snprintf(list, sizeof list, "%d-%d", processor / size * size, processor / size * size + size - 1);
    return list;
}

Test(topology, all_are_equally_far_before_the_discovery)
{
    cr_assert_eq(topology_distance(0, 0), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
}

Test(topology, each_level_that_is_not_shared_adds_one)
{
    set_possible("0-31");
    for (int processor = 0; processor < 32; processor++) {
        set_siblings(processor, "thread", run_around(processor, 2));
        set_cache(processor, 0, "1", "Data", run_around(processor, 2));
        set_cache(processor, 1, "1", "Instruction", run_around(processor, 2));
        set_cache(processor, 2, "2", "Unified", run_around(processor, 4));
        set_cache(processor, 3, "3", "Unified", run_around(processor, 8));
        set_siblings(processor, "core", run_around(processor, 16));
    }
    topology_discover_in(tree);
    for (int first = 0; first < 32; first++) {
        for (int second = 0; second < 32; second++) {
            unsigned expected = 0;
            while (first >> (expected + 1) != second >> (expected + 1))
                expected++;
            cr_assert_eq(topology_distance(first, second), expected, "from %d to %d", first, second);
        }
    }
}

Test(topology, processors_go_by_the_kernels_numbers)
{
    static const char *const cores[] = {"0,4", "1,5", "2,6", "3,7"}, *const packages[] = {"0-1,4-5", "2-3,6-7"};
    set_possible("0-7");
    for (int processor = 0; processor < 8; processor++) {
        set_siblings(processor, "thread", cores[processor % 4]);
        set_siblings(processor, "core", packages[processor % 4 / 2]);
    }
    topology_discover_in(tree);
    cr_assert_eq(topology_distance(0, 4), 0);
    cr_assert_eq(topology_distance(0, 5), 3);
    cr_assert_eq(topology_distance(1, 2), TOPOLOGY_FARTHEST);
}

Test(topology, caches_go_by_their_level_and_type)
{
    set_possible("0-3");
    set_cache(0, 0, "4", "Unified", "0-3");
    set_cache(0, 1, "2", "Instruction", "0-3");
    set_cache(0, 2, "3", "Unified", "0-2");
    set_cache(0, 3, "2", "Data", "0-1");
    topology_discover_in(tree);
    cr_assert_eq(topology_distance(0, 1), 1);
    cr_assert_eq(topology_distance(0, 2), 2);
    cr_assert_eq(topology_distance(0, 3), TOPOLOGY_FARTHEST);
}

Test(topology, malformed_lists_join_nothing)
{
    static char endless[1 << 16];
    for (size_t i = 0; i + 4 < sizeof endless; i += 4)
        memcpy(endless + i, "0-1,", sizeof "0-1,");
    const char *const lists[] = {"",     "all",  "0-1,x", "0-1 ",    "0,,1",          "1-0",  "0-",
                                 "-1-1", "0--1", "0-1-2", "0-70000", "0-99999999999", endless};
    set_possible("0-31");
    for (int processor = 0; processor < (int)COUNT_OF(lists); processor++) {
        set_siblings(processor, "thread", lists[processor]);
        set_siblings(processor, "core", lists[processor]);
        set_cache(processor, 0, "2", "Unified", lists[processor]);
        set_cache(processor, 1, "3rd", "Unified", "0-1");
    }
    set_siblings(30, "core", "30-31");
    topology_discover_in(tree);
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(30, 31), 3);
}

Test(topology, all_are_equally_far_without_the_tree)
{
    errno = 0;
    topology_discover_in("absent");
    cr_assert_eq(errno, 0);
    cr_assert_eq(topology_distance(0, 0), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_current_processor(), 0);
}

Test(topology, all_are_equally_far_without_a_count)
{
    set_possible("0-4000000000");
    set_siblings(0, "thread", "0-1");
    topology_discover_in(tree);
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
}

Test(topology, unknown_processors_are_farthest)
{
    set_possible("0-5");
    set_siblings(0, "core", "0,5-900");
    topology_discover_in(tree);
    cr_assert_lt(topology_distance(0, 5), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(2, 3), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(0, 6), TOPOLOGY_FARTHEST);
    cr_assert_eq(topology_distance(-1, 0), TOPOLOGY_FARTHEST);
}

Test(topology, a_processor_is_near_itself_without_a_core)
{
    set_possible("0-1");
    topology_discover_in(tree);
    cr_assert_eq(topology_distance(1, 1), 0);
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
}

Test(topology, this_machine_is_found)
{
    if (access("/sys/devices/system/cpu/possible", R_OK) != 0)
        cr_skip_test("no sysfs");
    topology_discover();
    int here = topology_current_processor();
    cr_assert_eq(topology_distance(here, here), 0);
}

static void *discover(void *unused)
{
    topology_discover_in(tree);
    return unused;
}

Test(topology, a_fork_puts_the_discovery_off)
{
    pthread_t thread;
    set_possible("0-1");
    set_siblings(0, "thread", "0-1");
    fork_gate_close();
    cr_assert_eq(pthread_create(&thread, NULL, discover, NULL), 0);
    cr_assert_eq(pthread_join(thread, NULL), 0);
    fork_gate_open_in_parent();
    cr_assert_eq(topology_distance(0, 1), TOPOLOGY_FARTHEST);
    discover(NULL);
    cr_assert_eq(topology_distance(0, 1), 0);
}
