// The header in C++, and what exceptions and destructors do in an interruptible function.
#include "check.h"

#include <exception>
#include <ulmt.h>

static volatile bool never;
static int destroyed;

struct counted {
    ~counted()
    {
        destroyed++;
    }
};

static int give_up(void *)
{
    return ULMT_ABANDON;
}

static void loop_for_ever(void *)
{
    counted object;
    ulmt_request_check(ulmt_current_handle());
    while (!never)
        continue;
}

static void throw_out(void *)
{
    throw 7;
}

static void request_while_catching(void *)
{
    try {
        throw 7;
    } catch (int) {
        ulmt_request_check(ulmt_current_handle());
        for (int i = 0; i < 20000000 && !never; i++)
            continue;
    }
    while (!never)
        continue;
}

int main()
{
#pragma omp parallel
#pragma omp single
#pragma omp task
    {
        CHECK_EQ(ulmt_run_interruptible(loop_for_ever, give_up, nullptr, 0), ULMT_ABANDONED);
        CHECK_EQ(destroyed, 0);

        int caught = 0;
        try {
            ulmt_run_interruptible(throw_out, give_up, nullptr, 0);
        } catch (int value) {
            caught = value;
        }
        CHECK_EQ(caught, 7);
        CHECK_EQ(ulmt_current_handle(), 0);

        CHECK_EQ(ulmt_run_interruptible(request_while_catching, give_up, nullptr, 0), ULMT_ABANDONED);
        CHECK(!std::current_exception());
    }
}
