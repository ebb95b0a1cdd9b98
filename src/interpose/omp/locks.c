// Critical sections and OpenMP's locks, in the storage that libgomp's headers give them.
#include "base/memory.h"
#include "loader/runtime.h"
#include "sched/task/lock.h"

#include <stdlib.h>

struct nest_lock {
    atomic_uint word;
    int depth;
    _Atomic(const void *) owner;
};

_Static_assert(sizeof(atomic_uint) == 4 && sizeof(struct nest_lock) == 16, "omp_lock_t and omp_nest_lock_t");

static struct {
    OWN_CACHE_LINE atomic_uint critical;
    OWN_CACHE_LINE atomic_uint atomic;
} unnamed;

#define PASS_UNLESS_OURS(name, ...)                                                                                    \
    if (unlikely(!runtime_owns_locks()))                                                                               \
    return PASS(name)(__VA_ARGS__)

#define TELL_TOOL(event, ...) (unlikely(has_tool) ? tool_##event(__VA_ARGS__) : (void)0)

static enum ompt_mutex kind_of(const atomic_uint *lock, enum export_id function)
{
    if (function == EXPORT_omp_set_lock || function == EXPORT_omp_unset_lock)
        return MUTEX_LOCK;
    return lock == &unnamed.atomic ? MUTEX_ATOMIC : MUTEX_CRITICAL;
}

// For the first lock, under a tool, and after libulmt has stood down. Those of libgomp's functions that take no lock
// ignore it.
static COLD void do_or_pass(atomic_uint *lock, enum export_id function, bool acquires)
{
    if (!runtime_owns_locks()) {
        ((void (*)(atomic_uint *))runtime_function(function))(lock);
    } else if (acquires) {
        TELL_TOOL(mutex_wanted, kind_of(lock, function), lock);
        lock_acquire(lock);
        TELL_TOOL(mutex_acquired, kind_of(lock, function), lock);
    } else {
        TELL_TOOL(mutex_released, kind_of(lock, function), lock);
        lock_release(lock);
    }
}

// These save no register, since the atomic instruction would wait for that store.
ALWAYS_INLINE void acquire(atomic_uint *lock, enum export_id function)
{
    if (likely(load_acquire(&lock_owner) == LOCKS_OURS))
        lock_acquire(lock);
    else
        do_or_pass(lock, function, true);
}

ALWAYS_INLINE void release(atomic_uint *lock, enum export_id function)
{
    if (likely(load_acquire(&lock_owner) == LOCKS_OURS))
        lock_release(lock);
    else
        do_or_pass(lock, function, false);
}

EXPORTED void GOMP_critical_start(void)
{
    acquire(&unnamed.critical, EXPORT_GOMP_critical_start);
}

EXPORTED void GOMP_critical_end(void)
{
    release(&unnamed.critical, EXPORT_GOMP_critical_end);
}

// The compiler gives each name a zeroed pointer, which has room for the lock itself.
EXPORTED void GOMP_critical_name_start(atomic_uint *lock)
{
    acquire(lock, EXPORT_GOMP_critical_name_start);
}

EXPORTED void GOMP_critical_name_end(atomic_uint *lock)
{
    release(lock, EXPORT_GOMP_critical_name_end);
}

EXPORTED void GOMP_atomic_start(void)
{
    acquire(&unnamed.atomic, EXPORT_GOMP_atomic_start);
}

EXPORTED void GOMP_atomic_end(void)
{
    release(&unnamed.atomic, EXPORT_GOMP_atomic_end);
}

// From GCC 17. It is the same lock, since older code may reduce into the same variable.
EXPORTED void GOMP_reduction_start(void)
{
    acquire(&unnamed.atomic, EXPORT_GOMP_reduction_start);
}

EXPORTED void GOMP_reduction_end(void)
{
    release(&unnamed.atomic, EXPORT_GOMP_reduction_end);
}

EXPORTED void omp_init_lock(atomic_uint *lock)
{
    PASS_UNLESS_OURS(omp_init_lock, lock);
    atomic_init(lock, LOCK_FREE);
    TELL_TOOL(lock_made, MUTEX_LOCK, lock);
}

EXPORTED void omp_destroy_lock(atomic_uint *lock)
{
    PASS_UNLESS_OURS(omp_destroy_lock, lock);
    TELL_TOOL(lock_destroyed, MUTEX_LOCK, lock);
}

EXPORTED void omp_set_lock(atomic_uint *lock)
{
    acquire(lock, EXPORT_omp_set_lock);
}

EXPORTED void omp_unset_lock(atomic_uint *lock)
{
    release(lock, EXPORT_omp_unset_lock);
}

EXPORTED int omp_test_lock(atomic_uint *lock)
{
    PASS_UNLESS_OURS(omp_test_lock, lock);
    TELL_TOOL(mutex_wanted, MUTEX_TEST_LOCK, lock);
    if (!lock_try(lock))
        return false;
    TELL_TOOL(mutex_acquired, MUTEX_TEST_LOCK, lock);
    return true;
}

// A task owns a nest lock. The thread stands for its initial task, which may get its member while it holds one.
static const void *nest_lock_owner(void)
{
    static _Thread_local char thread;
    const struct member *member = this_member();
    if (!member || (member->task == &member->implicit && member->team->is_initial && !member->outer))
        return &thread;
    return member->task;
}

EXPORTED void omp_init_nest_lock(struct nest_lock *lock)
{
    PASS_UNLESS_OURS(omp_init_nest_lock, lock);
    *lock = (struct nest_lock){.word = LOCK_FREE};
    TELL_TOOL(lock_made, MUTEX_NEST_LOCK, lock);
}

EXPORTED void omp_destroy_nest_lock(struct nest_lock *lock)
{
    PASS_UNLESS_OURS(omp_destroy_nest_lock, lock);
    TELL_TOOL(lock_destroyed, MUTEX_NEST_LOCK, lock);
}

// For its owner. Returns the new depth.
static int deepen(struct nest_lock *lock, enum ompt_mutex kind)
{
    if (lock->depth)
        TELL_TOOL(lock_nested, ENDPOINT_BEGIN, lock);
    else
        TELL_TOOL(mutex_acquired, kind, lock);
    return ++lock->depth;
}

EXPORTED void omp_set_nest_lock(struct nest_lock *lock)
{
    PASS_UNLESS_OURS(omp_set_nest_lock, lock);
    TELL_TOOL(mutex_wanted, MUTEX_NEST_LOCK, lock);
    const void *owner = nest_lock_owner();
    if (load_relaxed(&lock->owner) != owner) {
        lock_acquire(&lock->word);
        store_relaxed(&lock->owner, owner);
    }
    deepen(lock, MUTEX_NEST_LOCK);
}

EXPORTED int omp_test_nest_lock(struct nest_lock *lock)
{
    PASS_UNLESS_OURS(omp_test_nest_lock, lock);
    TELL_TOOL(mutex_wanted, MUTEX_TEST_NEST_LOCK, lock);
    const void *owner = nest_lock_owner();
    if (load_relaxed(&lock->owner) != owner) {
        if (!lock_try(&lock->word))
            return 0;
        store_relaxed(&lock->owner, owner);
    }
    return deepen(lock, MUTEX_TEST_NEST_LOCK);
}

EXPORTED void omp_unset_nest_lock(struct nest_lock *lock)
{
    PASS_UNLESS_OURS(omp_unset_nest_lock, lock);
    if (--lock->depth != 0)
        return TELL_TOOL(lock_nested, ENDPOINT_END, lock);
    TELL_TOOL(mutex_released, MUTEX_NEST_LOCK, lock);
    store_relaxed(&lock->owner, NULL);
    lock_release(&lock->word);
}

// Fortran passes a simple lock just as C does.
#define FORTRAN_ALIAS(name) EXPORTED __typeof__(name) name##_ __attribute__((alias(#name)))
FORTRAN_ALIAS(omp_init_lock);
FORTRAN_ALIAS(omp_destroy_lock);
FORTRAN_ALIAS(omp_set_lock);
FORTRAN_ALIAS(omp_unset_lock);
FORTRAN_ALIAS(omp_test_lock);

// Its nest lock has room only for a pointer.
EXPORTED void omp_init_nest_lock_(struct nest_lock **lock)
{
    PASS_UNLESS_OURS(omp_init_nest_lock_, lock);
    *lock = allocate_zeroed(sizeof **lock);
    TELL_TOOL(lock_made, MUTEX_NEST_LOCK, *lock);
}

EXPORTED void omp_destroy_nest_lock_(struct nest_lock **lock)
{
    PASS_UNLESS_OURS(omp_destroy_nest_lock_, lock);
    TELL_TOOL(lock_destroyed, MUTEX_NEST_LOCK, *lock);
    free(*lock);
    *lock = NULL;
}

EXPORTED void omp_set_nest_lock_(struct nest_lock **lock)
{
    PASS_UNLESS_OURS(omp_set_nest_lock_, lock);
    omp_set_nest_lock(*lock);
}

EXPORTED void omp_unset_nest_lock_(struct nest_lock **lock)
{
    PASS_UNLESS_OURS(omp_unset_nest_lock_, lock);
    omp_unset_nest_lock(*lock);
}

EXPORTED int omp_test_nest_lock_(struct nest_lock **lock)
{
    PASS_UNLESS_OURS(omp_test_nest_lock_, lock);
    return omp_test_nest_lock(*lock);
}
