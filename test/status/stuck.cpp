// A C++ program that hangs on purpose, for status.py.
#include <omp.h>

namespace bank
{
omp_lock_t vault;
volatile int balance;

__attribute__((noipa)) void transfer(int amount)
{
    omp_set_lock(&vault);
#pragma omp task if (0)
    {
        omp_set_lock(&vault);
        balance = amount;
    }
}
} // namespace bank

int main()
{
#pragma omp parallel num_threads(1)
    bank::transfer(1);
}
