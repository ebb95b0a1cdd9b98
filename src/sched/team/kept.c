// libgomp would start and end each region with waits of its own, which spin for milliseconds whoever else needs the
// processor, and its threads are gone after a fork. So we open a region of libgomp's once, and keep it open: its
// threads wait at a dock (dock.h) and run one region of the program after another. Their stacks, places and
// threadprivate data remain libgomp's.
//
// A thread is always at some position: a root outside any region, else its place in a kept team. Each position keeps
// the teams that are opened from it, so they form a tree, and a team is closed with all below it. A team of one is kept
// beside the larger one, since regions with a false `if` clause alternate with the others.
//
// A recursion can visit far more of that tree than it ever has in use, so the threads below the outermost teams have a
// budget. Past it, a team is closed when its region ends, as on libgomp.
#include "sched/team/kept.h"

#include "base/clock.h"
#include "base/gomp.h"
#include "base/memory.h"
#include "base/message.h"
#include "ctx/stack.h"
#include "sched/team/dock.h"
#include "sched/team/gomp_state.h"
#include "sched/team/region.h"
#include "sched/team/team_size.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

struct position {
    OWN_CACHE_LINE struct kept_team *solo, *several;
    struct position *target; // the root of its target regions
    struct position *outer;  // of such a root
    bool is_root;

    // Of a root.
    uintptr_t pool;
    unsigned forks;      // of the process, when the pool was made
    bool has_given_back; // the pool is in the thread's own state, where libgomp finds it

    // In a team.
    const struct settings *settings; // that libgomp has been given
    struct gomp_state state;
};

struct kept_team {
    struct dock dock;

    // The first thread's.
    OWN_CACHE_LINE struct position *opener;
    unsigned size;
    bool has_fixed_size; // a smaller team would not get the places of its first threads
    bool was_in_league;
    bool is_outgrown; // it closes, and a larger team takes over all its threads
    enum bind_policy policy;
    jmp_buf *opening;
    struct kept_team *next_orphan;
    struct gomp_state outside;

    struct position positions[];
};

// The threads of all transient teams but their first.
static struct {
    OWN_CACHE_LINE atomic_uint threads;
    atomic_uint budget;
    atomic_uint forks; // of the process that has them
} inner;

// libgomp's records of them cannot be freed, and a leak checker should not blame the program for that.
static _Atomic(struct kept_team *) orphans;

static void (*run_member)(struct team *team, unsigned number);
static pthread_key_t exit_key;
static _Thread_local struct position *present;

static void close_team(struct kept_team **slot);

// Closes the position's teams. Their threads go back to libgomp, which keeps those of a root in its pool.
static void close_teams(struct position *position)
{
    close_team(&position->solo);
    close_team(&position->several);
    if (position->forks == sched_facts.forks)
        return;
    if (position->has_given_back && LIBGOMP(omp_get_level)() == 0)
        gomp_state_exchange_pool(0);
    position->pool = 0;
    position->forks = sched_facts.forks;
}

static void release(struct position *position)
{
    close_teams(position);
    gomp_pool_free(position->pool);
    position->pool = 0;
    if (position->target)
        release(position->target);
    free(position->target);
    position->target = NULL;
}

static void close_team(struct kept_team **slot)
{
    struct kept_team *kept = *slot;
    if (!kept)
        return;
    *slot = NULL;
    release(&kept->positions[0]);
    if (dock_is_orphaned(&kept->dock)) {
        kept->next_orphan = atomic_exchange(&orphans, kept);
        return;
    }
    dock_launch(&kept->dock, NULL, kept->size);
    gomp_state_swap(&kept->outside, &kept->positions[0].state);
    LIBGOMP(GOMP_parallel_end)();
    gomp_state_load(&kept->outside);
    if (kept->dock.is_transient)
        atomic_fetch_sub(&inner.threads, kept->size - 1);
    dock_free(&kept->dock);
    free(kept);
}

static void at_thread_exit(void *root)
{
    // A thread that ends inside a region leaves its team as stuck as on libgomp.
    if (present != root)
        return;
    present = NULL;
    release(root);
    free(root);
}

void kept_start(void (*run)(struct team *team, unsigned number))
{
    run_member = run;
    if (pthread_key_create(&exit_key, at_thread_exit))
        fatal("the process has used up its thread-specific keys");
}

static struct position *new_root(struct position *outer)
{
    struct position *root = allocate_zeroed(sizeof *root);
    root->is_root = true;
    root->outer = outer;
    root->forks = sched_facts.forks;
    return root;
}

static struct position *present_position(void)
{
    if (unlikely(!present))
        pthread_setspecific(exit_key, present = new_root(NULL));
    return present;
}

// What libgomp's implicit task would have inherited for this region.
static void adopt_settings(struct position *position, const struct region *region)
{
    if (unlikely(position->settings != region->settings))
        settings_impose(position->settings = region->settings);
    if (unlikely(default_allocator() != region->allocator))
        LIBGOMP(omp_set_default_allocator)(region->allocator);
}

static void serve(struct kept_team *kept, unsigned number)
{
    struct position *position = present = &kept->positions[number];
    gomp_state_save(&position->state);
    for (struct team *team = NULL; (team = dock_await(&kept->dock, number, team));) {
        adopt_settings(position, &team->region);
        run_member(team, number);
    }
    release(position);
    present = NULL;
    if (unlikely(has_tool) && !kept->is_outgrown)
        tool_thread_ended();
}

// Only GOMP_parallel takes a proc_bind clause. It would go on to end the region, so the first thread jumps out of it.
static void begin_thread(void *argument)
{
    struct kept_team *kept = argument;
    unsigned number = (unsigned)LIBGOMP(omp_get_thread_num)();
    if (number == 0)
        longjmp(*kept->opening, 1);
    serve(kept, number);
}

static NEVER_INLINE void start_threads(struct kept_team *kept, unsigned flags)
{
    jmp_buf opening;
    kept->opening = &opening;
    if (!setjmp(opening))
        LIBGOMP(GOMP_parallel)(begin_thread, kept, kept->dock.capacity, flags);
    kept->opening = NULL;
}

// Under `close`, thread n has the nth place for as long as there are enough; `spread` depends on the team's size.
static bool places_depend_on_size(enum bind_policy policy, unsigned size)
{
    if (policy == BIND_FALSE || policy == BIND_PRIMARY || !places_exist())
        return false;
    return policy == BIND_SPREAD || size > (unsigned)LIBGOMP(omp_get_partition_num_places)();
}

// Room for a few levels on any machine, within the program's own limits.
static void count_inner_threads(unsigned threads)
{
    enum { LEAST_BUDGET = 64, BUDGET_PER_PROCESSOR = 4 };
    unsigned budget = BUDGET_PER_PROCESSOR * sched_facts.processors;
    budget = earlier_of(budget > LEAST_BUDGET ? budget : LEAST_BUDGET, stacks_allowed());
    store_relaxed(&inner.budget, earlier_of(budget, team_size_limit()));
    if (atomic_exchange(&inner.forks, sched_facts.forks) != sched_facts.forks)
        store_relaxed(&inner.threads, 0);
    atomic_fetch_add(&inner.threads, threads);
}

static bool is_over_budget(void)
{
    return load_relaxed(&inner.threads) > load_relaxed(&inner.budget);
}

// Undoes kept_give_back. Code that bypasses us may have threadprivate data in libgomp's pool, so that one wins.
static void take_pool(struct position *root)
{
    uintptr_t pool = gomp_state_exchange_pool(0);
    if (pool) {
        release(root);
        root->pool = pool;
    }
    root->has_given_back = false;
}

static COLD void open_team(struct position *position, struct kept_team **slot, unsigned size, enum bind_policy policy)
{
    if (position->forks != sched_facts.forks)
        close_teams(position);
    if (*slot)
        (*slot)->is_outgrown = !(*slot)->dock.is_transient && policy == BIND_FALSE && size >= (*slot)->size;
    close_team(slot);
    if (position->is_root && (position->has_given_back || load_relaxed(&sched_facts.bypasses_us)) &&
        LIBGOMP(omp_get_level)() == 0)
        take_pool(position);
    struct kept_team *kept = *slot = allocate_zeroed(sizeof *kept + size * sizeof(struct position));
    kept->opener = position;
    kept->policy = policy;
    kept->has_fixed_size = places_depend_on_size(policy, size);
    dock_make(&kept->dock, size, !position->is_root || position->outer);

    gomp_state_save(&kept->outside);
    if (position->is_root) {
        gomp_state_load_outermost(position->pool);
    } else {
        gomp_state_load(&position->state);
        settings_impose_no_limits();
    }
    start_threads(kept, policy);
    kept->size = (unsigned)LIBGOMP(omp_get_num_threads)();
    gomp_state_save(&kept->positions[0].state);
    if (position->is_root) {
        position->pool = gomp_state_pool();
    } else {
        gomp_state_load(&position->state);
        settings_impose(position->settings);
    }
    gomp_state_load(&kept->outside);
    if (kept->dock.is_transient)
        count_inner_threads(kept->size - 1);
}

static enum bind_policy policy_of(unsigned flags)
{
    if (likely(!sched_facts.has_bind_policy))
        return BIND_FALSE;
    LIBGOMP(omp_get_place_num)(); // libgomp binds a thread of the program's at its first region
    enum bind_policy policy = (enum bind_policy)LIBGOMP(omp_get_proc_bind)(), clause = flags & GOMP_BIND_MASK;
    return policy != BIND_FALSE && clause != BIND_FALSE ? clause : policy;
}

static bool serves(const struct kept_team *kept, unsigned size, enum bind_policy policy, bool is_in_league)
{
    if (!kept || dock_is_orphaned(&kept->dock) || kept->policy != policy || load_relaxed(&sched_facts.bypasses_us))
        return false;
    if (unlikely(load_relaxed(&sched_facts.sees_libgomps_teams)))
        return size == kept->dock.capacity && !is_in_league && !kept->was_in_league;
    return kept->has_fixed_size ? size == kept->dock.capacity : size <= kept->dock.capacity;
}

struct kept_team *kept_take(unsigned *size, unsigned flags, bool is_in_league)
{
    struct position *position = present_position();
    struct kept_team **slot = *size == 1 ? &position->solo : &position->several;
    enum bind_policy policy = policy_of(flags);
    if (unlikely(!serves(*slot, *size, policy, is_in_league))) {
        open_team(position, slot, *size, policy);
        (*slot)->was_in_league = is_in_league;
    }
    if (unlikely((*slot)->size < *size))
        *size = (*slot)->size;
    return *slot;
}

void kept_enter(struct kept_team *kept, struct team *team)
{
    const struct region *region = &team->region;
    dock_launch(&kept->dock, team, region->size);
    gomp_state_swap(&kept->outside, &kept->positions[0].state);
    present = &kept->positions[0];
    adopt_settings(present, region);
}

void kept_leave(struct team *team)
{
    struct kept_team *kept = CONTAINER_OF(present, struct kept_team, positions);
    gomp_state_save(&kept->positions[0].state);
    dock_join(&kept->dock, team);
    gomp_state_load(&kept->outside);
    struct position *position = present = kept->opener;
    // Code that bypasses us shares libgomp's threads with the program, and its tasks run when libgomp's region ends.
    if (unlikely(load_relaxed(&sched_facts.bypasses_us))) {
        close_teams(position);
        kept_give_back();
    }
    if (unlikely(!position->is_root && team->region.size > 1 && is_over_budget()))
        release(position);
}

void kept_enter_target(void)
{
    struct position *position = present_position();
    if (!position->target)
        position->target = new_root(position);
    present = position->target;
}

void kept_leave_target(void)
{
    struct position *root = present;
    present = root->outer;
    if (is_over_budget() || load_relaxed(&sched_facts.bypasses_us))
        release(root);
}

void kept_close(void)
{
    for (struct position *root = present; root && root->is_root; root = root->target)
        close_teams(root);
}

void kept_pause(void)
{
    for (struct position *root = present; root && root->is_root; root = root->target) {
        close_teams(root);
        uintptr_t own = gomp_state_exchange_pool(root->pool);
        LIBGOMP(omp_pause_resource_all)(GOMP_PAUSE_SOFT);
        root->pool = gomp_state_exchange_pool(own);
    }
}

void kept_give_back(void)
{
    if (!present || !present->is_root || present->outer)
        return;
    close_teams(present);
    present->has_given_back = true;
    if (!gomp_state_pool())
        present->pool = gomp_state_exchange_pool(present->pool);
}
