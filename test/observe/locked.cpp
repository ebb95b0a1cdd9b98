// Takes SIGTERM inside malloc, while another thread has the locks of the loader and of standard error.
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <link.h>
#include <thread>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern "C" void *__libc_realloc(void *block, size_t size);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static std::atomic<bool> has_locks, is_inside;

extern "C" void *realloc(void *block, size_t size) noexcept
{
    if (has_locks && is_inside.exchange(true))
        abort();
    if (has_locks)
        raise(SIGTERM);
    return __libc_realloc(block, size);
}

extern "C" void *malloc(size_t size) noexcept
{
    static void *volatile none; // or the compiler makes this a call of malloc
    return realloc(none, size);
}

static int keep_locks(dl_phdr_info *, size_t, void *)
{
    flockfile(stderr);
    for (has_locks = true;;)
        pause();
}

__attribute__((noipa)) void run_task(int *count)
{
#pragma omp task
    ++*count;
#pragma omp taskwait
}

int main()
{
    int count = 0;
    run_task(&count);
    std::thread(dl_iterate_phdr, keep_locks, nullptr).detach();
    while (!has_locks)
        continue;
    void *volatile block = malloc(1);
    free(block);
    return 0;
}
