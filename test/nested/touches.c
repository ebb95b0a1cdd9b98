// Members that begin on shared threads each find a thread of their own, however they come to touch it, and find there
// what a new thread of libgomp's would have. The argument names the scenario.
#include "sched/scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>

enum { MEMBERS = 5 };

// Every processor has a thread that opens a team, so members have only those to borrow.
static void in_teams(void (*touch)(void))
{
#pragma omp parallel num_threads(omp_get_num_procs())
    {
        long threads[MEMBERS];
#pragma omp parallel num_threads(MEMBERS)
        {
            touch();
            threads[omp_get_thread_num()] = secret_thread_id();
#pragma omp barrier
            CHECK_EQ(threads[omp_get_thread_num()], secret_thread_id());
            for (int other = 0; other < omp_get_thread_num(); other++)
                CHECK(threads[other] != secret_thread_id());
        }
    }
}

static void ask(void)
{
    long answer = gettid();
    CHECK_EQ(answer, secret_thread_id());
}

static void ask_after_errno(void)
{
    volatile int *address = &errno;
    *address = 1000 + omp_get_thread_num();
    ask();
    CHECK_EQ(*address, 1000 + omp_get_thread_num());
    CHECK(close(-1) == -1 && *address == EBADF);
}

static void lock_mutex(void)
{
    pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    CHECK(!pthread_mutex_lock(&mutex));
#pragma omp barrier
    CHECK(!pthread_mutex_unlock(&mutex));
}

static void ask_in_critical(void)
{
#pragma omp critical
    ask();
}

static void ask_in_region(void)
{
#pragma omp parallel num_threads(2)
    ask();
}

static int compare(const void *one, const void *other)
{
    ask();
    return *(const int *)one - *(const int *)other;
}

static void ask_in_callback(void)
{
    qsort((int[]){2, 1}, 2, sizeof(int), compare);
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    ask();
    return 1;
}

static void ask_under_loaders_lock(void)
{
    dl_iterate_phdr(visit_object, NULL);
}

static void keep_loaders_error(void)
{
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
#pragma omp barrier
    CHECK(dlerror());
    // This frees the message. A thread would do so as it ends, but only after LeakSanitizer has stopped looking at it.
    CHECK(!dlerror());
}

static void set_name(void)
{
    char name[16] = {(char)('a' + omp_get_thread_num())}, found[16];
    CHECK(!prctl(PR_SET_NAME, name));
#pragma omp barrier
    CHECK(!prctl(PR_GET_NAME, found) && !strcmp(found, name));
}

static void sleep_briefly(void)
{
    usleep(1);
}

static void create_task(void)
{
#pragma omp task
    CHECK_EQ(omp_get_level(), 2);
}

static cpu_set_t processors;

// The first member pins itself before the others have begun.
static void pin(void)
{
    cpu_set_t set;
    if (omp_get_thread_num() > 0)
        CHECK(!sched_getaffinity(0, sizeof set, &set) && CPU_EQUAL(&set, &processors));
    int mine = -1;
    for (int step = 0; step <= omp_get_thread_num(); step += CPU_ISSET(mine, &processors) != 0)
        mine = (mine + 1) % CPU_SETSIZE;
    CPU_ZERO(&set);
    CPU_SET(mine, &set);
    CHECK(!sched_setaffinity(0, sizeof set, &set));
#pragma omp barrier
    CHECK_EQ(sched_getcpu(), mine);
}

static void block_signal(void)
{
    sigset_t set, old;
    CHECK(!sigemptyset(&set) && !sigaddset(&set, SIGUSR1) && !pthread_sigmask(SIG_BLOCK, &set, &old));
    CHECK(!sigismember(&old, SIGUSR1) && sigismember(&old, SIGUSR2));
}

// Only the opener has chosen a locale.
static void check_locale(void)
{
    locale_t own = newlocale(LC_ALL_MASK, "C.UTF-8", (locale_t)0);
    CHECK(own);
#pragma omp parallel num_threads(omp_get_num_procs())
    {
        uselocale(own);
#pragma omp parallel num_threads(MEMBERS)
        CHECK_EQ(MB_CUR_MAX > 1, omp_get_thread_num() == 0);
        uselocale(LC_GLOBAL_LOCALE);
    }
    freelocale(own);
}

static void check_allocators(void)
{
    static const omp_allocator_handle_t kinds[MEMBERS] = {
        omp_low_lat_mem_alloc, omp_const_mem_alloc, omp_high_bw_mem_alloc, omp_default_mem_alloc, omp_thread_mem_alloc};
#pragma omp parallel num_threads(omp_get_num_procs())
    {
        omp_set_default_allocator(omp_large_cap_mem_alloc);
#pragma omp parallel num_threads(MEMBERS)
        {
            CHECK_EQ(omp_get_default_allocator(), omp_large_cap_mem_alloc);
            omp_set_default_allocator(kinds[omp_get_thread_num()]);
#pragma omp barrier
            CHECK_EQ(omp_get_default_allocator(), kinds[omp_get_thread_num()]);
        }
        CHECK_EQ(omp_get_default_allocator(), omp_large_cap_mem_alloc);
    }
}

static pthread_key_t key;
static atomic_int destroyed;

static void count_destruction(void *unused)
{
    (void)unused;
    destroyed++;
}

// The other members have ended their part when the first task comes.
static void check_lasting_threads(void)
{
    static int marks[MEMBERS];
    atomic_int ended = 0;
    CHECK(!pthread_key_create(&key, count_destruction));
#pragma omp parallel num_threads(1)
#pragma omp parallel num_threads(MEMBERS)
    {
        CHECK(!pthread_setspecific(key, &marks[omp_get_thread_num()]));
        ended++;
#pragma omp master
        {
            doze_until(&ended, MEMBERS);
            linger();
            CHECK_EQ(destroyed, 0);
            for (int i = 0; i < 2 * MEMBERS; i++) {
#pragma omp task
                {
                    CHECK(pthread_getspecific(key) == &marks[omp_get_thread_num()]);
                    linger();
                }
            }
        }
    }
    doze_until(&destroyed, MEMBERS - 1);
}

// The first member has changed its mask since its own region began.
static void check_deeper_mask(void)
{
#pragma omp parallel num_threads(omp_get_num_procs())
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        block_signal();
#pragma omp parallel num_threads(2)
        {
            sigset_t mask, none;
            CHECK(!sigemptyset(&none) && !pthread_sigmask(SIG_BLOCK, &none, &mask) && sigismember(&mask, SIGUSR1));
        }
    }
}

int main(int argc, char **argv)
{
    static const struct scenario touches[] = {
        SCENARIO(ask),
        SCENARIO(ask_after_errno),
        SCENARIO(lock_mutex),
        SCENARIO(ask_in_critical),
        SCENARIO(ask_in_region),
        SCENARIO(ask_in_callback),
        SCENARIO(ask_under_loaders_lock),
        SCENARIO(keep_loaders_error),
        SCENARIO(set_name),
        SCENARIO(sleep_briefly),
        SCENARIO(create_task),
        SCENARIO(pin),
        SCENARIO(block_signal),
    };
    static const struct scenario others[] = {SCENARIO(check_locale), SCENARIO(check_allocators),
                                             SCENARIO(check_lasting_threads), SCENARIO(check_deeper_mask)};
    sigset_t mask;
    CHECK(argc == 2 && !sched_getaffinity(0, sizeof processors, &processors));
    CHECK(!sigemptyset(&mask) && !sigaddset(&mask, SIGUSR2) && !sigprocmask(SIG_SETMASK, &mask, NULL));
    omp_set_max_active_levels(3);
    for (size_t i = 0; i < COUNT_OF(touches); i++) {
        if (strcmp(argv[1], touches[i].name) == 0) {
            in_teams(touches[i].run);
            return 0;
        }
    }
    return run_scenario(argv[1], others, COUNT_OF(others));
}
