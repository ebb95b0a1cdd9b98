// On libgomp a task that has started always has a thread. It must not be stuck behind whatever started over it.
#include "stage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/file.h>
#include <sys/sem.h>

static void release_later(int pair)
{
    be_set_aside(pair);
    release_newcomer(pair);
}

static void waits_in_getc(void)
{
    run_pairs(release_later, await_release);
}

static void scan_number(int pair)
{
    int number = 0;
    CHECK(fscanf(pairs[pair].input, "%d", &number) == 1 && number == 7);
}

static void waits_in_fscanf(void)
{
    run_pairs(release_later, scan_number);
}

static void run_shell(int pair)
{
    char command[64];
    snprintf(command, sizeof command, "read number </dev/fd/%d; exit $number", pairs[pair].pipe[0]);
    CHECK_EQ(WEXITSTATUS(system(command)), 7);
}

static void waits_in_system(void)
{
    unsetenv("LD_PRELOAD");
    run_pairs(release_later, run_shell);
}

static void spin_for_release(int pair)
{
    spin_until(&pairs[pair].is_released, 1);
}

static void waits_in_spin_lock(void)
{
    run_pairs(release_later, spin_for_release);
}

static pthread_barrier_t barriers[MOST_THREADS];

static void meet(int pair)
{
    int result = pthread_barrier_wait(&barriers[pair]);
    CHECK(result == 0 || result == PTHREAD_BARRIER_SERIAL_THREAD);
}

// Only every other pair, since on libgomp a newcomer needs a thread whose first task has ended.
static void meet_if_odd(int pair)
{
    if (pair % 2)
        meet(pair);
    else
        await_release(pair);
}

static void meet_later(int pair)
{
    release_later(pair);
    if (pair % 2)
        meet(pair);
}

static void waits_in_barrier(void)
{
    for (int pair = 0; pair < MOST_THREADS; pair++)
        CHECK_EQ(pthread_barrier_init(&barriers[pair], NULL, 2), 0);
    run_pairs(meet_later, meet_if_odd);
}

static int semaphore_set;

// A set outlives its process, so a child removes it however this one ends.
static void make_semaphore_set(void)
{
    int ends[2];
    CHECK((semaphore_set = semget(IPC_PRIVATE, MOST_THREADS, 0600)) >= 0 && pipe(ends) == 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child)
        return;
    setsid();
    close(ends[1]);
    _exit(read(ends[0], ends, 1) != 0 || semctl(semaphore_set, 0, IPC_RMID) != 0);
}

static void take_from_set(int pair)
{
    CHECK_EQ(semop(semaphore_set, &(struct sembuf){.sem_num = pair, .sem_op = -1}, 1), 0);
}

static void give_to_set(int pair)
{
    CHECK_EQ(semop(semaphore_set, &(struct sembuf){.sem_num = pair, .sem_op = 1}, 1), 0);
}

static void give_to_set_later(int pair)
{
    be_set_aside(pair);
    give_to_set(pair);
}

static void waits_in_semop(void)
{
    make_semaphore_set();
    run_pairs(give_to_set_later, take_from_set);
}

// The first task holds something that the newcomer wants, and both ask for their thread.
static void (*take)(int pair), (*give)(int pair);

static void hold_and_ask(int pair)
{
    take(pair);
    keep_thread(pair);
    bind_to_thread();
    give(pair);
}

static void ask_and_take(int pair)
{
    bind_to_thread();
    take(pair);
    give(pair);
}

static void contend(void (*take_it)(int), void (*give_it)(int))
{
    take = take_it;
    give = give_it;
    run_pairs(hold_and_ask, ask_and_take);
}

static void holds_sysv_semaphore(void)
{
    make_semaphore_set();
    for (int pair = 0; pair < MOST_THREADS; pair++)
        give_to_set(pair);
    contend(take_from_set, give_to_set);
}

static sem_t semaphores[MOST_THREADS];

static void take_semaphore(int pair)
{
    CHECK_EQ(sem_wait(&semaphores[pair]), 0);
}

static void post_semaphore(int pair)
{
    CHECK_EQ(sem_post(&semaphores[pair]), 0);
}

static void holds_semaphore(void)
{
    for (int pair = 0; pair < MOST_THREADS; pair++)
        CHECK_EQ(sem_init(&semaphores[pair], 0, 1), 0);
    contend(take_semaphore, post_semaphore);
}

static FILE *files[MOST_THREADS];
static int locked_files[MOST_THREADS];

// Opened anew, since the lock belongs to the open file.
static void lock_file(int pair)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(files[pair]));
    int file = open(path, O_RDWR);
    CHECK_EQ(flock(file, LOCK_EX), 0);
    locked_files[pair] = file;
}

static void close_locked_file(int pair)
{
    CHECK_EQ(close(locked_files[pair]), 0);
}

static void holds_flock(void)
{
    for (int pair = 0; pair < omp_get_max_threads(); pair++)
        CHECK((files[pair] = tmpfile()));
    contend(lock_file, close_locked_file);
}

static pthread_mutex_t mutexes[MOST_THREADS];

static void lock_mutex(int pair)
{
    CHECK_EQ(pthread_mutex_lock(&mutexes[pair]), 0);
}

static void unlock_mutex(int pair)
{
    CHECK_EQ(pthread_mutex_unlock(&mutexes[pair]), 0);
}

static void holds_mutex(void)
{
    contend(lock_mutex, unlock_mutex);
}

// Both tasks log their thread's number under a lock, and the newcomer works under that number in between.
static void (*log_number)(void);
static atomic_int users_of_number[MOST_THREADS];

static void use_number(void)
{
    CHECK_EQ(users_of_number[bind_to_thread()], 0);
}

static void log_in_critical(void)
{
#pragma omp critical
    use_number();
}

static void log_under_mutex(void)
{
    lock_mutex(0);
    use_number();
    unlock_mutex(0);
}

static void log_later(int pair)
{
    be_set_aside(pair);
    log_number();
    release_newcomer(pair);
}

// Long enough for a runtime that lifts its rules after a timeout to have done so.
static void log_and_work(int pair)
{
    enum { LINGERS = 20 };
    log_number();
    users_of_number[bind_to_thread()]++;
    for (int i = 0; i < LINGERS; i++)
        compute_a_while(&pairs[pair].is_released);
    users_of_number[bind_to_thread()]--;
    log_number();
}

static void number_in_critical(void)
{
    log_number = log_in_critical;
    run_pairs(log_later, log_and_work);
}

static void number_under_mutex(void)
{
    log_number = log_under_mutex;
    run_pairs(log_later, log_and_work);
}

static void ask_and_release(int pair)
{
    offer_thread(pair);
    bind_to_thread();
    release_newcomer(pair);
}

static void ask_and_await_release(int pair)
{
    bind_to_thread();
    await_release(pair);
}

// With priorities this is the one hang that is left, and takes ULMT_TIED=strict.
static void both_need_the_member(void)
{
    run_pairs(ask_and_release, ask_and_await_release);
}

static atomic_int is_loading, may_load;

// The plug-in's constructor calls this, under the loader's lock.
void while_loading(void)
{
    is_loading = 1;
    doze_until(&may_load, 1);
}

static void *load_plugin(void *path)
{
    return dlopen(path, RTLD_NOW);
}

// The runtime starts, and starts its monitor and a spare, while another thread has the loader's lock.
static void beside_loader_lock(void)
{
    pthread_t loader;
    void *plugin = NULL;
    CHECK_EQ(pthread_create(&loader, NULL, load_plugin, PLUGIN), 0);
    doze_until(&is_loading, 1);
    waits_in_getc();
    may_load = 1;
    CHECK(pthread_join(loader, &plugin) == 0 && plugin);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(waits_in_getc),        SCENARIO(waits_in_fscanf),    SCENARIO(waits_in_system),
        SCENARIO(waits_in_spin_lock),   SCENARIO(waits_in_barrier),   SCENARIO(waits_in_semop),
        SCENARIO(holds_sysv_semaphore), SCENARIO(holds_semaphore),    SCENARIO(holds_flock),
        SCENARIO(holds_mutex),          SCENARIO(number_in_critical), SCENARIO(number_under_mutex),
        SCENARIO(both_need_the_member), SCENARIO(beside_loader_lock),
    };
    return run_in_form(argc, argv, scenarios, COUNT_OF(scenarios));
}
