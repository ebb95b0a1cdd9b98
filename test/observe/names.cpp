// Tasks whose functions have quotes, angle brackets and ampersands in their names.
#include <vector>

template <typename Item>
__attribute__((noipa)) void extend(std::vector<Item> &items)
{
#pragma omp task shared(items)
    items.emplace_back();
#pragma omp taskwait
}

__attribute__((noipa)) int operator""_tasks(unsigned long long count)
{
    int result = 0;
#pragma omp task shared(result)
    result = static_cast<int>(count);
#pragma omp taskwait
    return result;
}

int main()
{
    std::vector<int> items;
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 1_tasks; i++)
        extend(items);
    return items.size() == 1 ? 0 : 1;
}
