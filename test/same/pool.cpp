// This allocator finds its thread's pool inside libstdc++, and uses it without a lock in the program's own code.
#include <ext/mt_allocator.h>

extern "C" void with_block_from_pool(void (*function)(int), int argument)
{
    __gnu_cxx::__mt_alloc<long> allocator;
    long *block = allocator.allocate(1);
    function(argument);
    allocator.deallocate(block, 1);
}
