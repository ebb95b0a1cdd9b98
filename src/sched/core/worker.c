#include "sched/core/worker.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/options.h"
#include "base/system.h"
#include "preempt/preempt.h"
#include "sched/core/hooks.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define STACK_WITHOUT_LIMIT ((size_t)1 << 30)

enum { THREAD_AWAKE, THREAD_WOKEN, THREAD_ASLEEP };

struct process_facts sched_facts;
THREAD_LOCAL struct worker *running_worker;
THREAD_LOCAL struct member *running_member;

static pthread_key_t exit_key;
static atomic_uint team_workers;
static atomic_int resting_workers;
static struct spinlock spare_lock;
static struct worker *spare_workers;

// libgomp has already complained of a bad value.
static size_t stack_size_setting(const char *name)
{
    const char *text = getenv(name);
    if (!text)
        return 0;
    char *unit = NULL;
    size_t size = strtoul(text, &unit, 10);
    while (*unit == ' ' || *unit == '\t')
        unit++;
    const char *units = "bkmg";
    const char *found = *unit ? index(units, *unit | ('a' - 'A')) : units + 1;
    unsigned shift = found ? 10 * (unsigned)(found - units) : 0;
    return found && size < ((size_t)1 << 40) >> shift ? size << shift : 0;
}

static size_t own_stack_size(void)
{
    if (system_call(SYS_gettid, 0, 0, 0, 0) == system_call(SYS_getpid, 0, 0, 0, 0))
        return 0; // the limit, which workers_start has seen to; asking would read /proc
    size_t size = 0;
    pthread_attr_t attributes;
    // pthread_self is wrapped, and the thread pointer is the same thing.
    if (pthread_getattr_np(thread_pointer(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
    }
    return size;
}

static void retire(void *record)
{
    struct worker *worker = record;
    struct member *member = this_member();
    // A thread that exits inside a region leaves its team as stuck as on libgomp; others may still look at its records.
    if (member && member != worker->initial)
        return;
    THREAD_LOCAL_WRITE(running_member, NULL);
    THREAD_LOCAL_WRITE(running_worker, NULL);
    bool is_counted = worker->is_in_teams && !worker->is_helper;
    if (worker->is_in_teams)
        preempt_detach(worker->target);
    sched_hooks.release_worker(worker, is_counted && atomic_fetch_sub(&team_workers, 1) == 1);
    contexts_release(worker);
    pool_flush(&worker->pool);
    if (worker->recorder)
        recorder_release(worker->recorder);
    worker->is_in_teams = worker->is_helper = worker->watches_stacks = false;
    worker->thread_id = 0;
    spinlock_take(&spare_lock);
    worker->next_spare = spare_workers;
    spare_workers = worker;
    spinlock_drop(&spare_lock);
}

// A stack without a limit takes address space only as it grows, whereas ours take theirs at once.
void workers_follow_stack_limit(void)
{
    enum { STACKS_PER_ADDRESS_SPACE = 256 };
    struct rlimit stack = {0}, space = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_STACK, &stack);
    if (stack.rlim_cur >= STACK_WITHOUT_LIMIT) {
        getrlimit(RLIMIT_AS, &space);
        stack.rlim_cur = earlier_of(STACK_WITHOUT_LIMIT, space.rlim_cur / STACKS_PER_ADDRESS_SPACE);
    }
    stack_size_at_least(stack.rlim_cur);
}

// Where Yama lets a process be read only by its ancestors. The kernel still checks the owner. No child inherits this.
static void admit_readers(void)
{
    if (options.inspectable)
        system_call(SYS_prctl, PR_SET_PTRACER, (long)PR_SET_PTRACER_ANY, 0, 0);
}

void workers_start(void)
{
    admit_readers();
    if (pthread_key_create(&exit_key, retire))
        fatal("the process has used up its thread-specific keys");
    workers_follow_stack_limit();
    stack_size_at_least(stack_size_setting("OMP_STACKSIZE"));
    stack_size_at_least(stack_size_setting("GOMP_STACKSIZE"));
}

COLD static struct worker *new_worker(void)
{
    spinlock_take(&spare_lock);
    struct worker *worker = spare_workers;
    if (worker)
        spare_workers = worker->next_spare;
    spinlock_drop(&spare_lock);
    if (!worker) {
        worker = allocate_lasting(sizeof *worker);
        roster_add(&roster.workers, &worker->counted);
    }
    worker->running_member = &running_member;
    worker->holds = &preempt_holds;
    worker->thread_id = (int)system_call(SYS_gettid, 0, 0, 0, 0);
    worker->recorder = recorder_acquire();
    THREAD_LOCAL_WRITE(running_worker, worker);
    pthread_setspecific(exit_key, worker);
    return worker;
}

struct worker *this_worker(void)
{
    struct worker *worker = THREAD_LOCAL_READ(running_worker);
    return likely(worker) ? worker : new_worker();
}

struct worker *this_team_worker(void)
{
    struct worker *worker = this_worker();
    if (unlikely(!worker->is_in_teams)) {
        worker->is_in_teams = true;

        worker->target = preempt_attach(worker->recorder);
        atomic_fetch_add(&team_workers, 1);
        stack_size_at_least(own_stack_size());
    }
    return worker;
}

// Helpers take only idle processors, so they do not count towards a crowd.
void worker_become_helper(void)
{
    struct worker *worker = this_worker();
    worker->is_in_teams = worker->is_helper = true;

    worker->target = preempt_attach(worker->recorder);
}

bool worker_sleep(struct worker *worker, uint64_t deadline)
{
    unsigned own_signals = preempt_own_signals();
    bool is_interrupted = atomic_exchange(&worker->sleep, THREAD_ASLEEP) == THREAD_AWAKE &&
                          spin_sleep(&worker->sleep, THREAD_ASLEEP, deadline) == -EINTR;
    atomic_exchange(&worker->sleep, THREAD_AWAKE); // an exchange, so that we see what each waker so far has written
    return is_interrupted && preempt_own_signals() == own_signals;
}

void worker_wake(struct worker *worker)
{
    if (atomic_exchange(&worker->sleep, THREAD_WOKEN) == THREAD_ASLEEP)
        spin_wake(&worker->sleep);
}

void end_stranded_child(void)
{
    fatal(
        "a child of fork waits for the other threads of the region in which it was forked; it has none of them, so it "
        "must exit or exec before that region's next barrier");
}

void workers_count_resting(int change)
{
    atomic_fetch_add_explicit(&resting_workers, change, memory_order_relaxed);
}

bool workers_are_crowded(void)
{
    return load_relaxed(&team_workers) > sched_facts.processors + load_relaxed(&resting_workers);
}

void workers_after_fork(void)
{
    struct worker *worker = THREAD_LOCAL_READ(running_worker);
    spare_lock = (struct spinlock){0};
    spare_workers = NULL;
    store_relaxed(&roster.workers, NULL);
    if (worker) {
        worker->thread_id = (int)system_call(SYS_gettid, 0, 0, 0, 0);
        roster_add(&roster.workers, &worker->counted);
    }
    admit_readers();
    store_relaxed(&resting_workers, 0);
    store_relaxed(&team_workers, worker && worker->is_in_teams);
}
