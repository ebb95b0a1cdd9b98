// Random chains of tasks, hundreds of generations long, so that records drop out of them while others walk through.
// The programs of random_tasks are too shallow for that.
#include "sched/scenario.h"

#include <pthread.h>
#include <stdint.h>

enum { ROUNDS = 60, LENGTH = 400, BRANCH = 15, DEEPEST_SCOPE = 3, SLOTS = 64 };

struct chain {
    uint64_t random;
    int length, scope;
    atomic_long *live; // the tasks of the innermost taskgroup or region
};

static _Atomic uintptr_t events[SLOTS];
static atomic_int stop;
static omp_lock_t lock;

static unsigned draw(struct chain *chain, unsigned choices)
{
    chain->random = chain->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(chain->random >> 33) % choices;
}

static void swap_event(unsigned slot, uintptr_t event)
{
    uintptr_t old = atomic_exchange(&events[slot], event);
    if (old)
        omp_fulfill_event((omp_event_handle_t)old);
}

static void *fulfil_events(void *unused)
{
    for (; !stop; usleep(50))
        for (unsigned slot = 0; slot < SLOTS; slot++)
            swap_event(slot, 0);
    return unused;
}

static void run_link(struct chain chain);

static void extend(struct chain *from, int length)
{
    struct chain chain = {draw(from, UINT32_MAX), length, from->scope, from->live};
    unsigned kind = draw(from, 8), priority = draw(from, 4) ? 0 : draw(from, 5);
    ++*chain.live;
    if (kind == 0) {
        omp_event_handle_t event;
#pragma omp task detach(event) priority(priority)
        {
            swap_event(draw(&chain, SLOTS), event);
            run_link(chain);
        }
        (void)event;
    } else if (kind == 1) {
#pragma omp task depend(inout : lock) priority(priority)
        run_link(chain);
    } else if (kind < 4) {
#pragma omp task untied priority(priority)
        run_link(chain);
    } else {
#pragma omp task if (kind != 4) priority(priority)
        run_link(chain);
    }
}

static void run_in_group(struct chain chain)
{
    atomic_long live = 0;
    chain.live = &live;
    chain.scope++;
#pragma omp taskgroup
    extend(&chain, chain.length);
    CHECK_EQ(live, 0);
}

static void run_in_region(struct chain chain, int threads)
{
    atomic_long live = 0;
    chain.live = &live;
    chain.scope++;
#pragma omp parallel num_threads(threads) firstprivate(chain)
    {
        chain.random += (unsigned)omp_get_thread_num();
        extend(&chain, chain.length);
    }
    CHECK_EQ(live, 0);
}

static void stop_for_a_while(struct chain *chain)
{
    unsigned kind = draw(chain, 64);
    if (kind < 8) {
#pragma omp taskwait
    } else if (kind < 24) {
#pragma omp taskyield
    } else if (kind < 28) {
        omp_set_lock(&lock);
        for (volatile int spin = 0; spin < 300; spin++)
            continue;
        omp_unset_lock(&lock);
    } else if (kind == 28) {
        usleep(20);
    }
}

static void run_link(struct chain chain)
{
    if (draw(&chain, 6) == 0)
        bind_to_thread();
    unsigned kind = chain.scope < DEEPEST_SCOPE ? draw(&chain, 256) : UINT32_MAX;
    if (kind < 4) {
        chain.length /= 2;
        run_in_group(chain);
    } else if (kind == 4) {
        run_in_region((struct chain){chain.random, chain.length / 4, chain.scope, NULL}, 2);
    }
    if (chain.length > BRANCH && draw(&chain, 4) == 0)
        extend(&chain, (int)draw(&chain, BRANCH));
    if (chain.length)
        extend(&chain, chain.length - 1);
    stop_for_a_while(&chain);
    --*chain.live;
}

int main(int argc, char **argv)
{
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    printf("seed %llu\n", (unsigned long long)seed);
    fflush(stdout);
    pthread_t fulfiller;
    CHECK_EQ(pthread_create(&fulfiller, NULL, fulfil_events, NULL), 0);
    omp_init_lock(&lock);
    omp_set_max_active_levels(DEEPEST_SCOPE);
    for (int round = 0; round < ROUNDS; round += 1 + omp_get_max_threads() / 8)
        run_in_region((struct chain){(seed * ROUNDS + round) << 8, LENGTH, 0, NULL}, omp_get_max_threads());
    stop = 1;
    return pthread_join(fulfiller, NULL);
}
