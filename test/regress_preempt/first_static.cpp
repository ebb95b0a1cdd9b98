// A static variable's guard must not need the loader's lock, which a child of fork may never get.
#include "check.h"

#include <link.h>
#include <pthread.h>
#include <semaphore.h>

static sem_t is_inside, may_leave;

static int stay_inside(dl_phdr_info *, size_t, void *)
{
    CHECK(sem_post(&is_inside) == 0 && sem_wait(&may_leave) == 0);
    return 1;
}

static void *hold_loader(void *)
{
    dl_iterate_phdr(stay_inside, nullptr);
    return nullptr;
}

int main(int argc, char **)
{
    pthread_t thread;
    CHECK(sem_init(&is_inside, 0, 0) == 0 && sem_init(&may_leave, 0, 0) == 0);
    CHECK(pthread_create(&thread, nullptr, hold_loader, nullptr) == 0 && sem_wait(&is_inside) == 0);
    static volatile int count = argc;
    CHECK(sem_post(&may_leave) == 0 && pthread_join(thread, nullptr) == 0);
#pragma omp parallel
    CHECK_EQ(count, argc);
}
