/* Every kind of dependence, in both of the compiler's layouts, and detached tasks. */
#include "support.h"

#include <pthread.h>
#include <stdatomic.h>

enum { ROUNDS = 20, WIDTH = 6 };

static void alternate_readers_and_writers(void)
{
    int value = 0;
    atomic_int reads = 0;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp task depend(inout : value) depend(in : value) shared(value, reads) if (round % 5)
        {
            dawdle();
            CHECK_EQ(reads, round * WIDTH);
            value++;
        }
        for (int i = 0; i < WIDTH; i++) {
#pragma omp task depend(in : value) shared(value, reads)
            {
                CHECK_EQ(value, round + 1);
                reads++;
            }
        }
    }
#pragma omp taskwait
}

static void exclude_mutually(void)
{
    int value = 0, other = 0;
#pragma omp task depend(out : value, other) shared(value, other)
    value = other = 100;
    for (int i = 0; i < ROUNDS; i++) {
#pragma omp task depend(mutexinoutset : value) depend(in : other) shared(value, other)
        {
            int before = value;
            dawdle();
            value = before + other;
        }
    }
#pragma omp taskwait depend(in : value)
    CHECK_EQ(value, 100 * (ROUNDS + 1));
#pragma omp taskwait
}

static void use_depend_objects(void)
{
    int value = 0, seen = 0;
    omp_depend_t object;
#pragma omp depobj(object) depend(inout : value)
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp depobj(object) update(inout)
#pragma omp task depend(depobj : object) shared(value)
        CHECK_EQ(value++, round);
#pragma omp depobj(object) update(in)
#pragma omp task depend(depobj : object) depend(inout : seen) shared(value, seen)
        seen += value;
    }
#pragma omp depobj(object) destroy
#pragma omp taskwait depend(in : seen)
    CHECK_EQ(seen, ROUNDS * (ROUNDS + 1) / 2);
#pragma omp taskwait
}

/* The first task has an empty list, and the last a long one. */
static void use_iterators(void)
{
    int cells[100] = {0};
    for (int count = 0; count < 100; count++) {
#pragma omp task depend(iterator(i = 0 : count), in : cells[i]) shared(cells) if (0)
        for (int i = 0; i < count; i++)
            CHECK_EQ(cells[i], 1);
#pragma omp task depend(out : cells[count]) shared(cells)
        cells[count] = 1;
    }
#pragma omp taskwait
}

static void fulfil_in_the_body(void)
{
    omp_event_handle_t event;
    int ran = 0;
    for (int deferred = 0; deferred < 2; deferred++) {
#pragma omp task detach(event) shared(ran) if (deferred)
        {
            omp_fulfill_event(event);
            dawdle();
            ran++;
        }
#pragma omp taskwait
    }
    CHECK_EQ(ran, 2);
}

struct errand {
    omp_event_handle_t event;
    int result;
};

static void *run_errand(void *argument)
{
    struct errand *errand = argument;
    dawdle();
    errand->result = 42;
    omp_fulfill_event(errand->event);
    return NULL;
}

static void fulfil_from_another_thread(void)
{
    for (int deferred = 0; deferred < 2; deferred++) {
        struct errand errand = {0};
        pthread_t thread;
        omp_event_handle_t event;
#pragma omp task detach(event) depend(out : errand) shared(errand, thread) if (deferred)
        {
            errand.event = event;
            CHECK_EQ(pthread_create(&thread, NULL, run_errand, &errand), 0);
        }
#pragma omp task depend(in : errand) shared(errand)
        CHECK_EQ(errand.result, 42);
#pragma omp taskwait
        CHECK_EQ(pthread_join(thread, NULL), 0);
    }
}

/* A taskwait on one dependence must not wait for the unrelated task, whose event only comes after it. */
static void wait_only_for_dependences(void)
{
    int wanted = 0, unrelated = 0, fulfilled = 0;
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : unrelated) shared(unrelated)
    unrelated = 1;
#pragma omp task depend(in : unrelated) shared(fulfilled)
    CHECK(fulfilled);
#pragma omp task depend(out : wanted) shared(wanted)
    wanted = 1;
#pragma omp taskwait depend(in : wanted)
    CHECK_EQ(wanted, 1);
    fulfilled = 1;
    omp_fulfill_event(event);
#pragma omp taskwait
}

int main(void)
{
    in_every_place(alternate_readers_and_writers);
    in_every_place(exclude_mutually);
    in_every_place(use_depend_objects);
    in_every_place(use_iterators);
    in_every_place(fulfil_in_the_body);
    in_every_place(fulfil_from_another_thread);
#pragma omp parallel
    wait_only_for_dependences();
    return 0;
}
