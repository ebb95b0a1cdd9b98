// Who and where the running task is. Inside a region the answers come from our own records, never from libgomp, which
// knows nothing of members that run on micro-threads.
#include "interpose/omp/identity.h"

#include "base/gomp.h"
#include "loader/runtime.h"
#include "preempt/preempt.h"
#include "sched/core/binding.h"
#include "sched/core/claim.h"
#include "sched/parallel.h"
#include "sched/task/join.h"

ALWAYS_INLINE struct member *member_in_region(void)
{
    struct member *member = this_member();
    return member && !member->team->is_initial ? member : NULL;
}

// Null if there is no such level.
static const struct member *ancestor(const struct member *member, int level)
{
    if (level < 0 || level > (int)member->team->region.level)
        return NULL;
    while ((int)member->team->region.level > level)
        member = member->team->opener;
    return member;
}

void identity_disclose_place(const char *called, const void *caller)
{
    leave_spare_thread();
    note_number_query(called, caller);
}

NEVER_INLINE int identity_thread_number(const void *caller)
{
    note_number_query("omp_get_thread_num", caller);
    const struct member *member = member_in_region();
    return member ? (int)member->number : PASS_OR(0, omp_get_thread_num, );
}

int identity_ancestor_number(int level, const void *caller)
{
    const struct member *member = member_in_region();
    if (!member)
        return PASS_OR(level == 0 ? 0 : -1, omp_get_ancestor_thread_num, level);
    // The members of outer levels are the same wherever the task runs.
    if (level == (int)member->team->region.level)
        return identity_thread_number(caller);
    member = ancestor(member, level);
    return member ? (int)member->number : -1;
}

// A macro, so that only the slow path reads the caller.
#define THREAD_NUMBER(member)                                                                                          \
    (likely((member) && task_has_number(member)) ? (int)(member)->number : identity_thread_number(CALLER))

EXPORTED int omp_get_thread_num(void)
{
    const struct member *member = member_in_region();
    return THREAD_NUMBER(member);
}

EXPORTED int omp_get_ancestor_thread_num(int level)
{
    return identity_ancestor_number(level, CALLER);
}

EXPORTED int omp_get_num_threads(void)
{
    const struct member *member = member_in_region();
    return likely(member) ? (int)member->team_size : PASS_OR(1, omp_get_num_threads, );
}

EXPORTED int omp_get_team_size(int level)
{
    const struct member *member = member_in_region();
    if (!member)
        return PASS_OR(level == 0 ? 1 : -1, omp_get_team_size, level);
    member = ancestor(member, level);
    return member ? (int)member->team_size : -1;
}

EXPORTED int omp_get_level(void)
{
    const struct member *member = member_in_region();
    return member ? (int)member->team->region.level : PASS_OR(0, omp_get_level, );
}

EXPORTED int omp_get_active_level(void)
{
    const struct member *member = member_in_region();
    return member ? (int)active_level_of(member) : PASS_OR(0, omp_get_active_level, );
}

EXPORTED int omp_in_parallel(void)
{
    const struct member *member = member_in_region();
    return member ? active_level_of(member) > 0 : PASS_OR(0, omp_in_parallel, );
}

EXPORTED int omp_in_final(void)
{
    const struct member *member = this_member();
    return member ? (task_flags(member->task) & TASK_FINAL) != 0 : PASS_OR(0, omp_in_final, );
}

// Older copies of libgomp lack this one, so it is passed on only after standing down.
EXPORTED int omp_in_explicit_task(void)
{
    const struct member *member = runtime_is_present() ? current_member() : NULL;
    return member ? !(task_flags(member->task) & TASK_IMPLICIT) : PASS_OR(0, omp_in_explicit_task, );
}

// GCC 17 calls these where earlier versions ask for the thread's number and the team's size. The answers come from
// the same place, also after standing down: the copy of libgomp that runs the teams may be too old to have these.
#define MASKED(name)                                                                                                   \
    EXPORTED bool name(int filter)                                                                                     \
    {                                                                                                                  \
        const struct member *member = member_in_region();                                                              \
        return THREAD_NUMBER(member) == filter;                                                                        \
    }

#define STATIC_LOOP(name)                                                                                              \
    EXPORTED struct share name(uint64_t iterations)                                                                    \
    {                                                                                                                  \
        const struct member *member = member_in_region();                                                              \
        (void)iterations;                                                                                              \
        return (struct share){likely(member) ? (int)member->team_size : omp_get_num_threads(), THREAD_NUMBER(member)}; \
    }

MASKED(GOMP_has_masked_thread_num)
MASKED(GOMP_has_masked_thread_num_with_end)
STATIC_LOOP(GOMP_loop_static_worksharing)
STATIC_LOOP(GOMP_loop_static_worksharing_start)

// libgomp's teams have one dimension.
EXPORTED int omp_get_thread_num_dim(int dimension)
{
    return dimension ? 0 : identity_thread_number(CALLER);
}

EXPORTED int omp_get_num_threads_dim(int dimension)
{
    return dimension ? 1 : omp_get_num_threads();
}
