// Others may be walking through a task while it changes parents. So it keeps the old one alive until every walk that
// was under way has ended. Walks among deep tasks hold one of many locks for that purpose alone.
#include "sched/core/ancestry.h"

#include "sched/core/team.h"

#include <string.h>

enum { WALK_BITS = 6 };

static struct {
    OWN_CACHE_LINE struct spinlock lock;
} walks[1 << WALK_BITS];

struct spinlock *ancestry_walk_begin(const struct task *task)
{
    if (likely(!task_is_deep(task)))
        return NULL;
    struct spinlock *walk = &walks[((uintptr_t)this_member() * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - WALK_BITS)].lock;
    spinlock_take(walk);
    return walk;
}

// Against a walker's lock and its task_parent: it sees the new parent, or we see its lock.
static void outwait_walks(void)
{
    for (size_t index = 0; index < COUNT_OF(walks); index++) {
        if (atomic_load(&walks[index].lock.held)) {
            spinlock_take(&walks[index].lock);
            spinlock_drop(&walks[index].lock);
        }
    }
}

bool task_descends_from(const struct task *task, const struct task *ancestor, uint32_t ancestor_depth)
{
    if (unlikely(task_is_deep(task)) && ancestor_depth <= SHALLOW)
        task = ancestry_landmark(task);
    struct spinlock *walk = ancestry_walk_begin(task);
    while (task != ancestor && task->depth && task->depth >= ancestor_depth)
        task = task_parent(task);
    ancestry_walk_end(walk);
    return task == ancestor;
}

// A taskgroup counts its owner's children for all their descendants.
static bool can_drop_out(const struct task *task)
{
    return task_is_deep(task) && (task_flags(task) & (TASK_COMPLETE | TASK_IN_GROUP)) == TASK_COMPLETE;
}

struct task *ancestry_shorten(struct task *task)
{
    struct task *old_parent = task->parent, *new_parent = old_parent;
    if (!can_drop_out(old_parent))
        return NULL;
    struct spinlock *walk = ancestry_walk_begin(task);
    while (can_drop_out(new_parent))
        new_parent = task_parent(new_parent);
    atomic_fetch_add(&new_parent->balance, BALANCE_REFERENCE);
    ancestry_walk_end(walk);
    __atomic_store_n(&task->parent, new_parent, __ATOMIC_SEQ_CST);
    outwait_walks();
    return old_parent;
}

void ancestry_after_fork(void)
{
    memset(walks, 0, sizeof walks);
}
