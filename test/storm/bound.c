// Tasks that keep state in their thread, hold a lock or run inside libc: none may be preempted there.
#include "storm.h"

#include <locale.h>
#include <omp.h>
#include <pthread.h>
#include <search.h>
#include <signal.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

static volatile int scratch[STORM_MOST_VICTIMS + 1];

static void spoil_scratch(void)
{
    scratch[omp_get_thread_num()] = -1;
}

static void use_scratch(int victim)
{
    int thread = omp_get_thread_num();
    scratch[thread] = victim;
    CHECK(!storm_expose(victim) && scratch[thread] == victim);
}

static void thread_number(void)
{
    storm_duel(use_scratch, spoil_scratch, STORM_ROUNDS);
}

static void lend_scratch(int victim)
{
    volatile int *mine = &scratch[omp_get_thread_num()];
#pragma omp task if (0)
    {
        *mine = victim;
        CHECK(!storm_expose(victim) && *mine == victim);
    }
}

static void undeferred(void)
{
    storm_duel(lend_scratch, spoil_scratch, STORM_ROUNDS);
}

static void keep_scratch_across_critical(int value)
{
    int thread = omp_get_thread_num();
    scratch[thread] = value;
#pragma omp critical
    storm_spin(500);
    CHECK_EQ(scratch[thread], value);
}

static void busy_critical(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 5 * STORM_ROUNDS; i++) {
#pragma omp task priority(i % 3)
        keep_scratch_across_critical(i);
    }
}

static pthread_key_t key;
static tss_t c11_key;

static void ask_for_thread(int victim)
{
    static _Atomic unsigned turn;
    sigset_t none;
    sigemptyset(&none);
    volatile uintptr_t answer = 0;
    // clang-format off
    switch (turn++ % 9) {
    case 0: answer = pthread_self(); break;
    case 1: answer = thrd_current(); break;
    case 2: answer = (uintptr_t)gettid(); break;
    case 3: answer = (uintptr_t)syscall(SYS_gettid); break;
    case 4: answer = (uintptr_t)pthread_getspecific(key); break;
    case 5: answer = (uintptr_t)pthread_setspecific(key, &key); break;
    case 6: answer = (uintptr_t)tss_get(c11_key); break;
    case 7: answer = (uintptr_t)uselocale(LC_GLOBAL_LOCALE); break;
    default: answer = (uintptr_t)pthread_sigmask(SIG_BLOCK, &none, NULL);
    }
    // clang-format on
    (void)answer;
    CHECK(!storm_expose(victim));
}

static void queries(void)
{
    CHECK(pthread_key_create(&key, NULL) == 0 && tss_create(&c11_key, NULL) == thrd_success);
    storm_duel(ask_for_thread, NULL, STORM_ROUNDS);
}

static void reduce(int victim)
{
    int sum = 0;
#pragma omp taskgroup task_reduction(+ : sum)
#pragma omp task in_reduction(+ : sum)
    sum += storm_expose(victim) ? 100 : 1;
    CHECK_EQ(sum, 1);
}

static void reduction(void)
{
    storm_duel(reduce, NULL, STORM_ROUNDS);
}

static void stay(int victim)
{
    CHECK(!storm_expose(victim));
}

static void plain_task_stays(void)
{
    storm_duel(stay, NULL, STORM_ROUNDS);
}

static void ask_and_give_way(int victim)
{
    scratch[omp_get_thread_num()] = (int)pthread_self();
    storm_expose(victim);
    storm_await_urgent();
}

static void trusted(void)
{
    storm_duel(ask_and_give_way, NULL, STORM_ROUNDS);
}

static struct locks {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_spinlock_t spin;
    mtx_t c11;
    omp_lock_t simple;
    omp_nest_lock_t nest;
    FILE *stream;
} locks[STORM_MOST_VICTIMS];

#define UNDER(take, release) (void)(take), stay(victim), (void)(release)

// After the release only the deferred interrupt can let the urgent task in: there is no retry for a lock.
static void hold_a_lock(int victim)
{
    static _Atomic unsigned turn;
    struct locks *own = &locks[victim];
    struct timespec far = {.tv_sec = time(NULL) + 1000};
    // clang-format off
    switch (turn++ % 12) {
    case 0: UNDER(pthread_mutex_lock(&own->mutex), pthread_mutex_unlock(&own->mutex)); break;
    case 1: UNDER(pthread_mutex_trylock(&own->mutex), pthread_mutex_unlock(&own->mutex)); break;
    case 2: UNDER(pthread_mutex_timedlock(&own->mutex, &far), pthread_mutex_unlock(&own->mutex)); break;
    case 3: UNDER(pthread_rwlock_rdlock(&own->rwlock), pthread_rwlock_unlock(&own->rwlock)); break;
    case 4: UNDER(pthread_rwlock_wrlock(&own->rwlock), pthread_rwlock_unlock(&own->rwlock)); break;
#if __GLIBC_PREREQ(2, 30)
    case 5: UNDER(pthread_rwlock_clockwrlock(&own->rwlock, CLOCK_MONOTONIC, &far), pthread_rwlock_unlock(&own->rwlock)); break;
#endif
    case 6: UNDER(pthread_spin_lock(&own->spin), pthread_spin_unlock(&own->spin)); break;
    case 7: UNDER(mtx_lock(&own->c11), mtx_unlock(&own->c11)); break;
    case 8: UNDER(omp_set_lock(&own->simple), omp_unset_lock(&own->simple)); break;
    case 9: UNDER(omp_set_nest_lock(&own->nest), omp_unset_nest_lock(&own->nest)); break;
    case 10: UNDER(ftrylockfile(own->stream), funlockfile(own->stream)); break;
    default: UNDER(flockfile(own->stream), funlockfile(own->stream));
    }
    // clang-format on
    storm_await_urgent();
}

static void every_lock(void)
{
    for (struct locks *own = locks; own < locks + STORM_MOST_VICTIMS; own++) {
        pthread_mutex_init(&own->mutex, NULL);
        pthread_rwlock_init(&own->rwlock, NULL);
        pthread_spin_init(&own->spin, PTHREAD_PROCESS_PRIVATE);
        mtx_init(&own->c11, mtx_plain);
        omp_init_lock(&own->simple);
        omp_init_nest_lock(&own->nest);
        own->stream = fopen("/dev/null", "w");
    }
    storm_duel(hold_a_lock, NULL, 2 * STORM_ROUNDS);
}

static pthread_mutex_t shared_mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile long by_mutex, by_critical;
static long by_atomic;
static long double by_global_lock; // too wide for an atomic instruction

static void add_slowly(volatile long *sum)
{
    long before = *sum;
    storm_spin(200);
    *sum = before + 1;
}

static void count_under_locks(int victim)
{
    (void)victim;
    pthread_mutex_lock(&shared_mutex);
    add_slowly(&by_mutex);
    pthread_mutex_unlock(&shared_mutex);
#pragma omp critical
    add_slowly(&by_critical);
#pragma omp atomic
    by_global_lock += 1;
#pragma omp atomic
    by_atomic += 1;
}

static void count_too(void)
{
    count_under_locks(0);
}

static void shared_locks(void)
{
    storm_rain(count_under_locks, count_too, STORM_ROUNDS);
    CHECK(by_mutex == by_atomic && by_critical == by_atomic && by_global_lock == by_atomic);
}

static int compare_and_stay(const void *a, const void *b)
{
    (void)b;
    stay(*(const int *)a);
    return 0;
}

static int once_victim;

static void stay_once(void)
{
    stay(once_victim);
}

static void be_called_back(int victim)
{
    static _Atomic unsigned turn;
    pthread_once_t once = PTHREAD_ONCE_INIT;
    once_flag c11_once = ONCE_FLAG_INIT;
    unsigned kind = victim == once_victim ? turn++ % 3 : 0;
    if (kind == 0)
        CHECK(lfind(&victim, &victim, &(size_t){1}, sizeof victim, compare_and_stay));
    else if (kind == 1)
        pthread_once(&once, stay_once);
    else
        call_once(&c11_once, stay_once);
    storm_await_urgent();
}

static void callbacks(void)
{
    storm_duel(be_called_back, NULL, STORM_ROUNDS);
}

// A function without unwind information.
void call_undescribed(int argument, void (*function)(int));
__asm__(".pushsection .text\ncall_undescribed: push %rax\ncall *%rsi\npop %rax\nret\n.popsection");

static void pass_unknown_frame(int victim)
{
    call_undescribed(victim, stay);
    storm_await_urgent();
}

static void unknown_frame(void)
{
    storm_duel(pass_unknown_frame, NULL, STORM_ROUNDS);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"thread_number", thread_number},
        {"undeferred", undeferred},
        {"busy_critical", busy_critical},
        {"queries", queries},
        {"reduction", reduction},
        {"plain", plain_task_stays},
        {"trusted", trusted},
        {"every_lock", every_lock},
        {"shared_locks", shared_locks},
        {"callbacks", callbacks},
        {"unknown_frame", unknown_frame},
        {0},
    };
    return storm_main(argc, argv, scenarios);
}
