// A C++ program that hangs on purpose, for status.py.
#include <mutex>
#include <omp.h>

namespace bank
{
omp_lock_t vault;
volatile int balance;
std::mutex ledger;

template <class Amount>
__attribute__((always_inline)) inline void audit(Amount amount)
{
    std::lock_guard<std::mutex> once(ledger);
    std::lock_guard<std::mutex> twice(ledger);
    balance = amount;
}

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
#pragma omp parallel num_threads(2)
    omp_get_thread_num() ? bank::audit(1) : bank::transfer(1);
}
