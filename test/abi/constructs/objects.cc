// C++ in tasks: copy constructors and destructors pair up even under cancellation, and exceptions stay with their task.
#include "support.h"

#include <atomic>
#include <exception>
#include <vector>

namespace
{

std::atomic<int> alive;

struct Counted {
    std::vector<int> values{1, 2, 3};
    Counted()
    {
        alive++;
    }
    Counted(const Counted &other) : values(other.values)
    {
#pragma omp critical
        alive++;
    }
    ~Counted()
    {
        alive--;
    }
};

void copy_objects()
{
    Counted object;
    for (int i = 0; i < 50; i++) {
        object.values[0] = i;
#pragma omp task firstprivate(object) if (i % 4) final(i % 3 == 0)
        CHECK_EQ(object.values[0]++, i);
    }
#pragma omp taskloop firstprivate(object) num_tasks(20)
    for (int i = 0; i < 20; i++)
        CHECK_EQ(object.values[0]++, 49);
#pragma omp taskwait
    CHECK_EQ(alive, 1);
}

void destroy_when_cancelled()
{
    Counted object;
    [[maybe_unused]] int order = 0;
#pragma omp taskgroup
    for (int i = 0; i < 50; i++) {
#pragma omp task firstprivate(object) depend(inout : order)
        {
#pragma omp cancel taskgroup if (object.values[0] == 1)
        }
    }
    CHECK_EQ(alive, 1);
}

void rethrow_after_waiting(int value)
{
    try {
        throw value;
    } catch (int) {
#pragma omp task
        dawdle();
#pragma omp taskyield
#pragma omp taskwait
        throw;
    }
}

void keep_exceptions_apart()
{
    for (int i = 0; i < 100; i++) {
#pragma omp task untied
        try {
            rethrow_after_waiting(i);
        } catch (int value) {
            CHECK_EQ(value, i);
        }
    }
#pragma omp taskwait
    CHECK(!std::current_exception());
}

} // namespace

int main()
{
    in_every_place(copy_objects);
    in_every_place(destroy_when_cancelled);
    in_every_place(keep_exceptions_apart);
}
