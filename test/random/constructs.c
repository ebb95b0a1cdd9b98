#include "program.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

// Tasks that are not siblings name the same cells, and must not be ordered by them.
static char cells[CELLS];
static omp_depend_t last_cell_inout;

struct cell_list {
    int count, cells[CELLS];
};

static struct cell_list list_of(unsigned set)
{
    struct cell_list list = {0};
    for (int cell = 0; cell < CELLS; cell++)
        if (set >> cell & 1)
            list.cells[list.count++] = cell;
    return list;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): clauses allow none
#define DEPEND(kind, list) depend(iterator(i = 0 : list.count), kind : cells[list.cells[i]])
#define TASK(...) PRAGMA(omp task priority(node->priority) if (!node->undeferred) final(node->final) __VA_ARGS__)

// Expands to the four forms of a task with the given clauses.
#define CREATE(...)                                                                                                    \
    do {                                                                                                               \
        omp_event_handle_t event;                                                                                      \
        if (node->detached && node->untied) {                                                                          \
            TASK(untied detach(event) __VA_ARGS__) run_detached(node, event);                                          \
        } else if (node->detached) {                                                                                   \
            TASK(detach(event) __VA_ARGS__) run_detached(node, event);                                                 \
        } else if (node->untied) {                                                                                     \
            TASK(untied __VA_ARGS__) run_task(node);                                                                   \
        } else {                                                                                                       \
            TASK(__VA_ARGS__) run_task(node);                                                                          \
        }                                                                                                              \
    } while (0)

static void run_detached(struct node *node, omp_event_handle_t event)
{
    node->event = event;
    run_task(node);
}

// The compiler has a short form for in and out alone, and a long one for the rest.
static void create_dependent(struct node *node)
{
    unsigned by_object = node->accesses.writes & 1U << (CELLS - 1);
    struct cell_list reads = list_of(node->accesses.reads), exclusive = list_of(node->accesses.exclusive);
    struct cell_list writes = list_of(node->accesses.writes & ~by_object);
    if (by_object)
        CREATE(DEPEND(in, reads) DEPEND(inout, writes) DEPEND(mutexinoutset, exclusive) depend(depobj
                                                                                               : last_cell_inout));
    else if (exclusive.count)
        CREATE(DEPEND(in, reads) DEPEND(inout, writes) DEPEND(mutexinoutset, exclusive));
    else
        CREATE(DEPEND(in, reads) DEPEND(out, writes));
}

void create_task(struct node *node)
{
    if (node->accesses.reads | node->accesses.writes | node->accesses.exclusive)
        create_dependent(node);
    else
        CREATE();
}

void wait_for_accesses(struct accesses accesses)
{
    struct cell_list reads = list_of(accesses.reads), writes = list_of(accesses.writes);
    PRAGMA(omp taskwait DEPEND(in, reads) DEPEND(inout, writes))
}

enum { PLAIN_LOCK, NAMED_CRITICAL, NEST_LOCK, POLLED_LOCK, MUTEX, SECOND_PLAIN_LOCK, CRITICAL };
static omp_lock_t locks[LOCKS];
static omp_nest_lock_t nest_lock;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void run_alone(int lock, struct node *node, void (*body)(struct node *))
{
    static struct node *volatile holders[LOCKS];
    CHECK(!holders[lock]);
    holders[lock] = node;
    int first_lock = node->first_lock;
    node->first_lock = lock + 1;
    body(node);
    node->first_lock = first_lock;
    CHECK(holders[lock] == node);
    holders[lock] = NULL;
}

void with_lock(int lock, struct node *node, void (*body)(struct node *))
{
    switch (lock) {
    case CRITICAL:
#pragma omp critical
        run_alone(lock, node, body);
        break;
    case NAMED_CRITICAL:
#pragma omp critical(named)
        run_alone(lock, node, body);
        break;
    case NEST_LOCK:
        omp_set_nest_lock(&nest_lock);
        CHECK_EQ(omp_test_nest_lock(&nest_lock), 2);
        omp_unset_nest_lock(&nest_lock);
        run_alone(lock, node, body);
        omp_unset_nest_lock(&nest_lock);
        break;
    case MUTEX:
        pthread_mutex_lock(&mutex);
        run_alone(lock, node, body);
        CHECK_EQ(pthread_mutex_unlock(&mutex), 0);
        break;
    default:
        if (lock != POLLED_LOCK || !omp_test_lock(&locks[lock]))
            omp_set_lock(&locks[lock]);
        run_alone(lock, node, body);
        omp_unset_lock(&locks[lock]);
    }
}

void fulfil(struct node *node)
{
    omp_event_handle_t event = node->event;
    note_fulfilment(node);
    omp_fulfill_event(event);
}

static _Atomic(struct node *) to_fulfil;
static sem_t fulfiller_has_work;

void fulfil_from_plain_thread(struct node *node)
{
    node->next_to_fulfil = to_fulfil;
    while (!atomic_compare_exchange_weak(&to_fulfil, &node->next_to_fulfil, node))
        continue;
    sem_post(&fulfiller_has_work);
}

static void *run_fulfiller(void *unused)
{
    for (;;) {
        sem_wait(&fulfiller_has_work);
        for (struct node *node = atomic_exchange(&to_fulfil, NULL), *next; node; node = next) {
            next = node->next_to_fulfil;
            if (node->priority % 2)
                usleep(20);
            fulfil(node);
        }
    }
    return unused;
}

void prepare_programs(void)
{
    for (int lock = 0; lock < LOCKS; lock++)
        omp_init_lock(&locks[lock]);
    omp_init_nest_lock(&nest_lock);
#pragma omp depobj(last_cell_inout) depend(inout : cells[CELLS - 1])
    omp_set_max_active_levels(MOST_LEVELS);
    pthread_t fulfiller;
    sem_init(&fulfiller_has_work, 0, 0);
    CHECK_EQ(pthread_create(&fulfiller, NULL, run_fulfiller, NULL), 0);
}
