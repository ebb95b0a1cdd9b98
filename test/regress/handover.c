// Orders of events in which the hand-over between members, the monitor and spares once hung. Each program is right in
// any order, and so on libgomp: its waits for a step of another task give up. A slow machine can hide a fault here, but
// cannot invent one.
#include "sched/scenario.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/wait.h>

enum { URGENT = 5, BRIEF_MS = 40, PATIENT_MS = 300 };

static atomic_int newcomer_runs, first_step, second_step, third_step, is_done, never;
static atomic_int entries;

static void compute_until(atomic_int *flag, int most_ms)
{
    for (double end = omp_get_wtime() + most_ms / 1e3; !*flag && omp_get_wtime() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void await(atomic_int *flag)
{
    compute_until(flag, PATIENT_MS);
}

static void dawdle(void)
{
    compute_until(&never, BRIEF_MS);
}

static void ask_for_thread(void)
{
#ifndef ASKS_ONLY_FOR_NUMBERS
    pthread_t (*volatile ask)(void) = pthread_self;
    ask();
#endif
}

static void enter_critical(void)
{
#pragma omp critical
    entries++;
}

// On libulmt the caller is preempted, and returns on a spare if the newcomer lasts.
static void be_displaced_by(void (*newcomer)(void))
{
#pragma omp task priority(URGENT)
    {
        newcomer_runs = 1;
        newcomer();
    }
    await(&newcomer_runs);
}

static void displace(void (*first)(void), void (*newcomer)(void))
{
#pragma omp parallel num_threads(1)
#pragma omp task
    {
        be_displaced_by(newcomer);
        first();
        is_done = 1;
    }
    CHECK(newcomer_runs && is_done);
}

static void spin_until_done(void)
{
    spin_until(&is_done, 1);
}

static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;

static void *read_meanwhile(void *unused)
{
    CHECK_EQ(pthread_rwlock_rdlock(&shared), 0);
    first_step = 1;
    doze_until(&second_step, 1);
    linger();
    CHECK_EQ(pthread_rwlock_unlock(&shared), 0);
    return unused;
}

static void ask_while_reading(void)
{
    CHECK_EQ(pthread_rwlock_rdlock(&shared), 0);
    second_step = 1;
    ask_for_thread();
    CHECK_EQ(pthread_rwlock_unlock(&shared), 0);
}

static void write_once(void)
{
    CHECK(pthread_rwlock_wrlock(&shared) == 0 && pthread_rwlock_unlock(&shared) == 0);
}

// The outsider only makes the newcomer block before the first task has the lock.
static void holder_needs_blocked_thread(void)
{
    pthread_t outsider;
    CHECK_EQ(pthread_create(&outsider, NULL, read_meanwhile, NULL), 0);
    doze_until(&first_step, 1);
    displace(ask_while_reading, write_once);
    CHECK_EQ(pthread_join(outsider, NULL), 0);
}

static sem_t semaphore;

static void ask_with_semaphore(void)
{
    CHECK_EQ(sem_wait(&semaphore), 0);
    first_step = 1;
    dawdle();
    ask_for_thread();
    CHECK_EQ(sem_post(&semaphore), 0);
}

static void take_semaphore_second(void)
{
    await(&first_step);
    CHECK(sem_wait(&semaphore) == 0 && sem_post(&semaphore) == 0);
}

static void semaphore_holder_needs_blocked_thread(void)
{
    CHECK_EQ(sem_init(&semaphore, 0, 1), 0);
    displace(ask_with_semaphore, take_semaphore_second);
}

static int set;

static void lock_then_post(void)
{
    enter_critical();
    CHECK_EQ(semop(set, &(struct sembuf){.sem_op = 1}, 1), 0);
}

static void wait_for_post(void)
{
    CHECK_EQ(semop(set, &(struct sembuf){.sem_op = -1}, 1), 0);
}

static void poster_needs_lock(void)
{
    CHECK((set = semget(IPC_PRIVATE, 1, 0600)) >= 0);
    displace(lock_then_post, wait_for_post);
    CHECK_EQ(semctl(set, 0, GETVAL), 0);
    CHECK_EQ(semctl(set, 0, IPC_RMID), 0);
}

static void lock_twice(void)
{
    enter_critical();
    first_step = 1;
    dawdle();
    enter_critical();
}

static void run_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CHECK_EQ(pthread_once(&once, lock_twice), 0);
}

static void run_once_second(void)
{
    await(&first_step);
    run_once();
}

static void once_keeps_its_claim(void)
{
    displace(run_once, run_once_second);
    CHECK_EQ(entries, 2);
}

static void urgent_task_is_swapped(void)
{
    displace(ask_for_thread, spin_until_done);
}

static void take_number_and_spin(void)
{
    compute_until(&second_step, 5 * PATIENT_MS);
    bind_to_thread();
    third_step = 1;
    spin_until_done();
}

// The first thread goes idle while the task on the spare holds a lock, and so cannot be taken.
static void sleeping_member_is_told(void)
{
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task
        {
            be_displaced_by(take_number_and_spin);
#pragma omp critical
            {
                first_step = 1;
                await(&never);
            }
            second_step = 1;
            await(&third_step);
            bind_to_thread();
            is_done = 1;
        }
        compute_until(&first_step, 3 * PATIENT_MS);
    }
    CHECK(is_done);
}

static void outlast_first_step(void)
{
    await(&first_step);
    dawdle();
}

// The newcomer ends, and its member wants the task back, while that waits with a stream locked.
static void stream_stays_with_its_thread(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
    FILE *stream = tmpfile();
    CHECK(stream);
#pragma omp parallel num_threads(2)
#pragma omp master
    {
        omp_set_lock(&lock);
#pragma omp task
        {
            be_displaced_by(outlast_first_step);
            flockfile(stream);
            first_step = 1;
            omp_set_lock(&lock);
            fputs("text", stream);
            omp_unset_lock(&lock);
            CHECK_EQ(system("true"), 0); // NOLINT(cert-env33-c)
            fputs("text", stream);
            funlockfile(stream);
        }
        await(&first_step);
        await(&never);
        omp_unset_lock(&lock);
    }
    CHECK_EQ(ftell(stream), 8);
    fclose(stream);
}

static void fork_under_lock(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    CHECK_EQ(pthread_mutex_lock(&mutex), 0);
    pid_t child = fork();
    CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
    if (child == 0)
        _exit(pthread_mutex_lock(&mutex));
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void child_unlocks_for_itself(void)
{
    displace(fork_under_lock, spin_until_done);
}

static pid_t dependant;

static void start_dependant(void)
{
    if ((dependant = fork()) != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;)
        pause();
}

// An idle spare would otherwise end after a second.
static void parent_thread_lives_on(void)
{
    displace(start_dependant, spin_until_done);
    usleep(1300 * 1000);
    CHECK_EQ(waitpid(dependant, NULL, WNOHANG), 0);
    CHECK(kill(dependant, SIGKILL) == 0 && waitpid(dependant, NULL, 0) == dependant);
}

// Under ULMT_TIED=strict.
static void bound_child_claims_first(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task untied
    {
#pragma omp task untied priority(URGENT)
        {
            newcomer_runs = 1;
            await(&first_step);
#pragma omp task if (0)
            {
                second_step = 1;
                bind_to_thread();
            }
        }
        await(&newcomer_runs);
        bind_to_thread();
        first_step = 1;
        await(&second_step);
        dawdle();
        ask_for_thread();
    }
    CHECK(second_step);
}

// The parent is set aside at a sleep, which gives it first call on its member, and then joins on a spare.
static void joiner_lets_child_have_member(void)
{
#pragma omp parallel num_threads(1)
    {
#pragma omp task untied
        {
            usleep(1000);
#pragma omp task
            {
                second_step = 1;
                dawdle();
                is_done = 1 + bind_to_thread();
            }
            first_step = 1;
            await(&second_step);
#pragma omp taskwait
        }
#pragma omp task
        await(&first_step);
    }
    CHECK(is_done);
}

static void wait_for_locking_child(void)
{
    bind_to_thread();
#pragma omp task
    {
        second_step = 1;
        enter_critical();
    }
    first_step = 1;
    await(&second_step);
#pragma omp taskwait
}

// Were the grandchild run on the group's stack, its bound parent would keep it from the member.
static void taskgroup_buries_no_grandchild(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task
#pragma omp taskgroup
    {
        be_displaced_by(wait_for_locking_child);
        await(&first_step);
    }
    CHECK_EQ(entries, 1);
}

// The bound task keeps the member from the first, and its child's wake-ups look like progress.
static void passed_over_task_gets_spare(void)
{
#pragma omp parallel num_threads(1)
    {
#pragma omp task untied
        {
            for (int i = 0; i < BRIEF_MS; i++)
                usleep(1000);
            is_done = 1;
        }
#pragma omp task
        {
            bind_to_thread();
#pragma omp task untied
            doze_until(&is_done, 1);
#pragma omp taskwait
        }
    }
    CHECK(is_done);
}

static void yield_starts_no_consumer(void)
{
    int ends[2];
    char item = 0;
    CHECK_EQ(pipe(ends), 0);
#pragma omp parallel num_threads(1)
    {
#pragma omp task untied shared(item)
        CHECK_EQ(read(ends[0], &item, 1), 1);
#pragma omp taskyield
        CHECK_EQ(write(ends[1], "x", 1), 1);
    }
    CHECK_EQ(item, 'x');
}

// Not for libgomp, where the child never starts.
static void busy_poller_gives_member_up(void)
{
#pragma omp parallel num_threads(1)
#pragma omp task untied
    {
#pragma omp task untied
        is_done = 1 + bind_to_thread();
        while (!is_done) {
#pragma omp taskyield
            compute_until(&is_done, 2);
        }
    }
    CHECK_EQ(is_done, 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(holder_needs_blocked_thread),
        SCENARIO(semaphore_holder_needs_blocked_thread),
        SCENARIO(poster_needs_lock),
        SCENARIO(once_keeps_its_claim),
        SCENARIO(urgent_task_is_swapped),
        SCENARIO(sleeping_member_is_told),
        SCENARIO(stream_stays_with_its_thread),
        SCENARIO(child_unlocks_for_itself),
        SCENARIO(parent_thread_lives_on),
        SCENARIO(bound_child_claims_first),
        SCENARIO(joiner_lets_child_have_member),
        SCENARIO(taskgroup_buries_no_grandchild),
        SCENARIO(passed_over_task_gets_spare),
        SCENARIO(yield_starts_no_consumer),
        SCENARIO(busy_poller_gives_member_up),
    };
    return run_scenario(argv[argc - 1], scenarios, COUNT_OF(scenarios));
}
