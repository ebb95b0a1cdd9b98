/* Constructs whose calls to the runtime only compilers after GCC 12 generate. */
#include "check.h"

#include <omp.h>
#include <stdatomic.h>

enum { ROUNDS = 200, WIDTH = 8 };

/* Each set of inoutset tasks runs after the readers before it, and before those after it. */
static void order_by_inoutset(void)
{
    atomic_int count = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        for (int i = 0; i < WIDTH; i++) {
#pragma omp task depend(inoutset : count) shared(count)
            count++;
        }
#pragma omp task depend(in : count) shared(count)
        CHECK_EQ(count, round * WIDTH);
    }
#pragma omp taskwait
    CHECK_EQ(count, ROUNDS * WIDTH);
}

static void order_by_all_memory(void)
{
    int cells[WIDTH] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < WIDTH; i++) {
#pragma omp task depend(inout : cells[i]) shared(cells)
            CHECK_EQ(cells[i]++, 2 * round);
        }
#pragma omp task depend(inout : omp_all_memory) shared(cells)
        for (int i = 0; i < WIDTH; i++)
            CHECK_EQ(cells[i]++, 2 * round + 1);
    }
#pragma omp taskwait
}

/* The creator gets past the taskwait although its dependence is unmet, and the taskwait still links the two tasks. */
static void link_by_taskwait_nowait(void)
{
    int first = 0, second = 0;
    omp_event_handle_t event;
#pragma omp task depend(out : first) detach(event) shared(first)
    first = 1;
#pragma omp taskwait depend(in : first) depend(out : second) nowait
#pragma omp task depend(inout : second) shared(first, second)
    second = first + 1;
    omp_fulfill_event(event);
#pragma omp taskwait
    CHECK_EQ(second, 2);
}

static void tell_explicit_tasks(void)
{
    CHECK(!omp_in_explicit_task());
#pragma omp task
    CHECK(omp_in_explicit_task());
#pragma omp taskwait
}

static void wait_for_asynchronous_copy(void)
{
    int from = 0, to = 0, host = omp_get_initial_device();
    omp_depend_t after_writer;
#pragma omp depobj(after_writer) depend(inout : from)
#pragma omp task depend(out : from) shared(from)
    from = 7;
    CHECK_EQ(omp_target_memcpy_async(&to, &from, sizeof to, 0, 0, host, host, 1, &after_writer), 0);
#pragma omp taskwait
    CHECK_EQ(to, 7);
}

int main(void)
{
#pragma omp parallel
#pragma omp masked
    {
        order_by_inoutset();
        order_by_all_memory();
        link_by_taskwait_nowait();
        tell_explicit_tasks();
        wait_for_asynchronous_copy();
    }
    return 0;
}
