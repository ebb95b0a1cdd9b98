// The start and end of worksharing constructs; sections, single, scope and ordered.
#include "interpose/omp/workshare.h"

#include "base/memory.h"
#include "interpose/omp/reduction.h"
#include "sched/team/barrier.h"
#include "sched/team/settings.h"
#include "sched/team/workshare_doacross.h"

enum { KIND_MASK = INT32_MAX }; // drops the `monotonic` bit: all our schedules are

static struct loop scheduled_loop(const struct member *member, const struct construct *construct)
{
    struct loop loop = construct->loop;
    long kind = construct->kind & KIND_MASK;
    loop.chunk = construct->chunk;
    // In a clause, KIND_AUTO stands for `nonmonotonic: runtime`.
    if (kind == KIND_RUNTIME || kind == KIND_AUTO) {
        struct settings room;
        const struct settings *settings = settings_of(member, &room);
        kind = settings->schedule & KIND_MASK;
        loop.chunk = kind == KIND_AUTO || settings->chunk < 0 ? 0 : settings->chunk;
    }
    loop.schedule = kind == KIND_DYNAMIC ? SCHEDULE_DYNAMIC : kind == KIND_GUIDED ? SCHEDULE_GUIDED : SCHEDULE_STATIC;
    if (loop.schedule != SCHEDULE_STATIC && !loop.chunk)
        loop.chunk = 1;
    return loop;
}

static void fill_record(struct workshare *record, const struct member *member, const struct construct *construct)
{
    record->loop = scheduled_loop(member, construct);
    if (construct->depth)
        record->doacross = doacross_new(&record->loop, member->team_size, construct->depth, construct->counts);
    if (construct->scratch)
        record->scratch = allocate_zeroed((uintptr_t)*construct->scratch + 1);
    if (construct->reductions)
        record->reductions = reduction_allocate_shared(construct->reductions, member->team_size);
}

static void begin_reductions(struct member *member, uintptr_t *reductions)
{
    reduction_join(reductions, member->workshare.current->reductions, member->team_size);
    struct taskgroup *group = taskgroup_begin(member);
    group->is_implied = true;
    reduction_attach(group, reductions);
}

bool construct_begin(struct member *member, const struct construct *construct)
{
    struct workshare *record = NULL;
    enum workshare_entry entry = workshare_enter(member, construct->may_be_passed, &record);
    if (entry == WORKSHARE_PASSED)
        return false;
    if (entry == WORKSHARE_FIRST) {
        fill_record(record, member, construct);
        workshare_publish(member, record);
    }
    if (construct->scratch)
        *construct->scratch = member->workshare.current->scratch;
    if (construct->reductions)
        begin_reductions(member, construct->reductions);
    loop_begin(member);
    return true;
}

static void end_reductions(struct member *member, bool is_cancelled)
{
    uintptr_t *reductions = member->task->group->reductions;
    taskgroup_end(member);
    reduction_leave(reductions);
    if (!is_cancelled)
        barrier_wait(member, SYNC_OTHER_BARRIER);
}

static unsigned next_section(struct member *member)
{
    return loop_next_chunk(member, &member->workshare) ? (unsigned)member->workshare.first + 1 : 0;
}

static unsigned first_section(struct member *member, unsigned count, uintptr_t *reductions, void **scratch)
{
    struct construct construct = {.loop = signed_loop(0, count, 1),
                                  .kind = KIND_DYNAMIC,
                                  .chunk = 1,
                                  .reductions = reductions,
                                  .scratch = scratch};
    construct_begin(member, &construct);
    if (unlikely(has_tool))
        tool_work_began(WORK_SECTIONS, count, 0);
    return next_section(member);
}

ENTRY_POINT(unsigned, GOMP_sections_start, (unsigned count), (count), first_section(member, count, NULL, NULL))
ENTRY_POINT(unsigned, GOMP_sections2_start, (unsigned count, uintptr_t *reductions, void **scratch),
            (count, reductions, scratch), first_section(member, count, reductions, scratch))
ENTRY_POINT(unsigned, GOMP_sections_next, (void), (), next_section(member))

// A member leaves a record when it reaches the next, so an end is at most a barrier.
#define ENDS_OF(construct)                                                                                             \
    ENTRY_POINT(void, construct##_end, (void), (), (void)barrier_wait(member, SYNC_WORKSHARE_BARRIER))                 \
    ENTRY_POINT(bool, construct##_end_cancel, (void), (), barrier_wait(member, SYNC_WORKSHARE_BARRIER))                \
    ENTRY_POINT(void, construct##_end_nowait, (void), (), unlikely(has_tool) ? tool_work_ended() : (void)0)

ENDS_OF(GOMP_loop)
ENDS_OF(GOMP_sections)

static bool begin_single(struct member *member)
{
    bool is_executor = single_claim(member);
    if (unlikely(has_tool))
        tool_work_began(is_executor ? WORK_SINGLE_EXECUTOR : WORK_SINGLE_OTHER, 1, 0);
    return is_executor;
}

ENTRY_POINT(bool, GOMP_single_start, (void), (), begin_single(member))
ENTRY_POINT(bool, GOMP_single_start_with_end, (void), (), begin_single(member))
ENTRY_POINT(void *, GOMP_single_copy_start, (void), (), (begin_single(member) ? NULL : single_receive(member)))
ENTRY_POINT(void, GOMP_single_copy_end, (void *data), (data), single_send(member, data))

static void begin_ordered(struct member *member)
{
    if (likely(!has_tool))
        return ordered_wait_for_turn(member);
    tool_mutex_wanted(MUTEX_ORDERED, member->workshare.current);
    ordered_wait_for_turn(member);
    tool_mutex_acquired(MUTEX_ORDERED, member->workshare.current);
}

ENTRY_POINT(void, GOMP_ordered_start, (void), (), begin_ordered(member))
ENTRY_POINT(void, GOMP_ordered_end, (void), (),
            unlikely(has_tool) ? tool_mutex_released(MUTEX_ORDERED, member->workshare.current) : (void)0)

ENTRY_POINT(void, GOMP_scope_start, (uintptr_t * reductions), (reductions),
            (void)construct_begin(member, &(struct construct){.kind = KIND_STATIC, .reductions = reductions}))
// Under -fopenmp-ompt every scope calls this, with reductions or without.
ENTRY_POINT(void, GOMP_scope_start_with_end, (uintptr_t * reductions), (reductions),
            reductions ? GOMP_scope_start(reductions) : (void)0)
ENTRY_POINT(void, GOMP_workshare_task_reduction_unregister, (bool is_cancelled), (is_cancelled),
            end_reductions(member, is_cancelled))
