// libulmt reads the topology only on more than two processors, so this program makes libgomp see eight.
#include "storm/storm.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PROCESSORS = 8, TASKS = 200, QUESTIONS = 100 };

static _Atomic int questions;

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *set)
{
    (void)thread;
    CPU_ZERO_S(size, set);
    for (int processor = 0; processor < PROCESSORS; processor++)
        CPU_SET_S(processor, size, set);
    return 0;
}

// libulmt asks only once it has a map.
int sched_getcpu(void)
{
    questions++;
    return (int)(storm_system_call(SYS_gettid, 0, 0, 0, 0) % PROCESSORS);
}

// One task at a time, while the other members stay out of the runtime.
static void make_primary_steal(void)
{
    struct tally done = {0};
#pragma omp parallel
    if (omp_get_thread_num() == 1) {
        for (int i = 1; i <= TASKS; i++) {
#pragma omp task shared(done)
            tally_add(&done);
            tally_await(&done, i);
        }
    } else if (omp_get_thread_num() > 1) {
        tally_await(&done, TASKS);
    }
}

static void steal(void)
{
    CHECK_EQ(omp_get_num_procs(), PROCESSORS);
    make_primary_steal();
    CHECK_EQ(questions, 0);
    while (questions < QUESTIONS)
        make_primary_steal();
}

static struct tally is_loading, may_finish_loading;

void while_loading(void)
{
    tally_add(&is_loading);
    tally_await(&may_finish_loading, 1);
}

static void *load_plugin(void *unused)
{
    CHECK(dlopen(PLUGIN, RTLD_NOW));
    return unused;
}

// Another thread holds the loader's lock until the discovery has been made.
static void steal_beside_dlopen(void)
{
    pthread_t loader;
    make_primary_steal(); // libulmt's start may use the loader
    CHECK_EQ(pthread_create(&loader, NULL, load_plugin, NULL), 0);
    tally_await(&is_loading, 1);
    steal();
    tally_add(&may_finish_loading);
    CHECK_EQ(pthread_join(loader, NULL), 0);
}

static void await_urgent(int victim)
{
    storm_expose(victim);
    storm_await_urgent();
}

// The discovery must not bind the program's tasks.
static void preempt(void)
{
    storm_duel(await_urgent, NULL, 100);
}

// Nor must it make nested teams take kernel threads.
static void nest(void)
{
    omp_set_max_active_levels(2);
    int members = 0;
#pragma omp parallel reduction(+ : members)
    for (int round = 0; round < 20; round++) {
#pragma omp parallel num_threads(3) reduction(+ : members)
        members++;
    }
    CHECK_EQ(members, omp_get_max_threads() * 20 * 3);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"steal", steal}, {"preempt", preempt}, {"nest", nest}, {"steal_beside_dlopen", steal_beside_dlopen}, {0}};
    if (access("/sys/devices/system/cpu/possible", R_OK) != 0)
        return CHECK_SKIPPED;
    return storm_main(argc, argv, scenarios);
}
