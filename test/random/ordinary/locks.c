// Locks of every kind that ordinary code takes, with any other steps inside.
//
// libulmt admits one hang: a task has taken a member and waits, by means other than OpenMP's, for the task that it set
// aside, which needs a member or a lock. It sets no holder of a lock aside, but it cannot see who holds a token. So:
// - The holder of the inner token only works or sleeps.
// - The holder of the outer token may take locks and ask for its number, but no task that waits for this token has
//   taken a member. In a program that has it, nobody needs a member's own thread either, which may be blocked in read.
#include "ordinary.h"

#include <semaphore.h>
#include <unistd.h>

static struct {
    int capacity; // holders at once
    atomic_int holders;
    int pipe[2];
    sem_t semaphore;
} locks[LOCKS];

static omp_lock_t omp_lock;
static omp_nest_lock_t nest_lock;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static bool is_token(enum lock lock)
{
    return lock == OUTER_TOKEN || lock == INNER_TOKEN;
}

static bool is_semaphore(enum lock lock)
{
    return lock == SEMAPHORE || lock == SECOND_SEMAPHORE;
}

unsigned draw_locks(uint64_t *random)
{
    unsigned set = 0;
    for (enum lock lock = 0; lock < LOCKS; lock++)
        set |= (unsigned)chance(random, is_token(lock) ? 20 : 40) << lock;
    return set & 1U << OUTER_TOKEN ? set & ~(1U << STREAM_LOCK) : set; // a stream's lock belongs to a thread
}

bool allows_thread_state(const struct program *program)
{
    return !(program->style.locks & 1U << OUTER_TOKEN);
}

// A bound task has the member on behalf of the tasks that it runs, and an undeferred one binds its parent.
bool allows_binding(const struct node *node)
{
    return allows_thread_state(node->program) || (!node->budget && !node->undeferred);
}

// A semaphore or a pipe guards a pool of one item, or of one for each thread.
void locks_begin(const struct program *program, uint64_t *random)
{
    static const char tokens[MOST_THREADS];
    for (enum lock lock = 0; lock < LOCKS; lock++) {
        int capacity = (is_token(lock) || is_semaphore(lock)) && chance(random, 50) ? program->threads : 1;
        locks[lock].capacity = capacity;
        if (is_semaphore(lock))
            CHECK_EQ(sem_init(&locks[lock].semaphore, 0, (unsigned)capacity), 0);
        if (is_token(lock))
            CHECK(pipe(locks[lock].pipe) == 0 && write(locks[lock].pipe[1], tokens, (size_t)capacity) == capacity);
    }
    omp_init_lock(&omp_lock);
    omp_init_nest_lock(&nest_lock);
}

void locks_end(void)
{
    for (enum lock lock = 0; lock < LOCKS; lock++) {
        int left = 0;
        char tokens[MOST_THREADS + 1];
        if (is_semaphore(lock)) {
            CHECK(sem_getvalue(&locks[lock].semaphore, &left) == 0 && left == locks[lock].capacity);
            sem_destroy(&locks[lock].semaphore);
        } else if (is_token(lock)) {
            close(locks[lock].pipe[1]);
            CHECK_EQ(read(locks[lock].pipe[0], tokens, sizeof tokens), locks[lock].capacity);
            close(locks[lock].pipe[0]);
        }
    }
    omp_destroy_lock(&omp_lock);
    omp_destroy_nest_lock(&nest_lock);
}

static void hold(struct node *node, enum lock lock)
{
    CHECK(++locks[lock].holders <= locks[lock].capacity);
    node->locks |= 1U << lock;
    (lock == INNER_TOKEN ? pass_time : meanwhile)(node);
    node->locks &= ~(1U << lock);
    locks[lock].holders--;
}

static void hold_stream(struct node *node)
{
    hold(node, STREAM_LOCK);
}

static void with_lock(struct node *node, enum lock lock)
{
    char token;
    switch (lock) {
    case OUTER_TOKEN:
    case INNER_TOKEN:
        CHECK_EQ(read(locks[lock].pipe[0], &token, 1), 1);
        hold(node, lock);
        CHECK_EQ(write(locks[lock].pipe[1], &token, 1), 1);
        break;
    case SEMAPHORE:
    case SECOND_SEMAPHORE:
        CHECK_EQ(sem_wait(&locks[lock].semaphore), 0);
        hold(node, lock);
        CHECK_EQ(sem_post(&locks[lock].semaphore), 0);
        break;
    case MUTEX:
        CHECK_EQ(pthread_mutex_lock(&mutex), 0);
        hold(node, lock);
        CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
        break;
    case OMP_LOCK:
        if (chance(&node->random, 70) || !omp_test_lock(&omp_lock))
            omp_set_lock(&omp_lock);
        hold(node, lock);
        omp_unset_lock(&omp_lock);
        break;
    case NEST_LOCK:
        omp_set_nest_lock(&nest_lock);
        hold(node, lock);
        omp_unset_nest_lock(&nest_lock);
        break;
    case STREAM_LOCK:
        with_stream(node, hold_stream);
        break;
    case NAMED_CRITICAL: // NOLINT(bugprone-branch-clone): the directives differ
#pragma omp critical(named)
        hold(node, lock);
        break;
    default:
#pragma omp critical
        hold(node, lock);
    }
}

void with_some_lock(struct node *node)
{
    enum lock choices[LOCKS];
    unsigned count = 0;
    for (enum lock lock = 0; lock < LOCKS; lock++)
        if ((node->program->style.locks >> lock & 1) && !(node->locks >> lock) &&
            (lock != OUTER_TOKEN || !node->is_bound))
            choices[count++] = lock;
    if (count)
        with_lock(node, choices[below(&node->random, count)]);
}
