/* Target constructs on the host: a world of their own inside, and ordinary tasks from outside. */
#include "support.h"

static void start_afresh(void)
{
    int sum = 0, threads = omp_get_max_threads();
#pragma omp target map(sum)
    {
        CHECK_EQ(omp_get_level(), 0);
        CHECK_EQ(omp_get_thread_num(), 0);
        CHECK_EQ(omp_get_num_threads(), 1);
        omp_set_num_threads(3);
#pragma omp task shared(sum)
        sum = 100;
#pragma omp barrier
#pragma omp parallel
#pragma omp task
        {
            CHECK_EQ(omp_get_level(), 1);
            CHECK_EQ(omp_get_ancestor_thread_num(0), 0);
#pragma omp atomic
            sum++;
        }
    }
    CHECK_EQ(sum, 103);
    CHECK_EQ(omp_get_max_threads(), threads);
}

static void run_teams(void)
{
    long sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(2) reduction(+ : sum) map(sum) nowait
    for (int i = 0; i < 100; i++)
        sum += omp_get_num_threads() <= 2 ? i : 0;
#pragma omp taskwait
    CHECK_EQ(sum, 4950);
}

static void order_by_dependences(void)
{
    int value = 0;
    struct {
        _Alignas(64) int step[20];
    } private = {{0}};
    for (int round = 0; round < 10; round++) {
        private.step[19] = round;
#pragma omp task depend(inout : value) shared(value)
        CHECK_EQ(value++, 2 * round);
#pragma omp target enter data map(to : value) depend(inout : value) nowait
#pragma omp target map(value) firstprivate(private) depend(inout : value) nowait
        CHECK_EQ(value++, 2 * private.step[19] + 1);
#pragma omp target exit data map(from : value) depend(inout : value) nowait
    }
#pragma omp target update from(value) depend(in : value)
    CHECK_EQ(value, 20);
#pragma omp taskwait
}

/* Waiting for the dependence at the construct would hang: the event comes after it. */
static void follow_a_detached_task(void)
{
    int value = 0, fulfilled = 0;
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : value) shared(value)
    value = 1;
#pragma omp target update to(value) depend(inout : value) nowait
#pragma omp target map(value, fulfilled) depend(inout : value) nowait
    value += fulfilled;
    fulfilled = 1;
    omp_fulfill_event(event);
#pragma omp taskwait
    CHECK_EQ(value, 2);
}

static void keep_data_regions(void)
{
    int array[8] = {0};
#pragma omp target data map(array)
    {
#pragma omp target map(array) nowait
        array[7] = 1;
#pragma omp taskwait
    }
    CHECK_EQ(array[7], 1);
}

/* libgomp clears its thread's state for a target region, while other members may be waiting for that thread. */
static void contend_in_nested_teams(void)
{
    int count = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
#pragma omp parallel num_threads(4)
        for (int i = 0; i < 20; i++) {
#pragma omp target map(count)
#pragma omp critical
            {
                dawdle();
                count += 1 + omp_get_level();
            }
            CHECK_EQ(omp_get_level(), 2);
        }
#pragma omp task
        CHECK_EQ(omp_get_num_threads(), 2);
    }
    CHECK_EQ(count, 160);
}

int main(void)
{
    in_every_place(start_afresh);
    in_every_place(run_teams);
    in_every_place(order_by_dependences);
    in_every_place(keep_data_regions);
#pragma omp parallel
    follow_a_detached_task();
    contend_in_nested_teams();
    return 0;
}
