// Parallel regions on libgomp's threads.
//
// libgomp starts the threads and closes the region, and sees nothing in between: no barrier, no worksharing and no
// taskgroup. The only libgomp tasks are the summons, which bring threads back from its closing barrier once the region
// turns out to have tasks.
#include "interpose/region.h"

#include "base/memory.h"
#include "interpose/gomp.h"
#include "interpose/nested.h"
#include "interpose/objects.h"
#include "interpose/reduction.h"
#include "interpose/runtime.h"
#include "sched/nested/nested.h"
#include "sched/team/region.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct region) <= sizeof(((struct team *)0)->region), "a team must have room for its region");

static void answer_summons(void *team)
{
    member_answer_summons(*(struct team **)team, (unsigned)LIBGOMP(omp_get_thread_num)());
}

// One for each other thread is enough: none of them returns before every thread has arrived.
static void summon(struct team *team)
{
    objects_refresh();
    for (unsigned i = 1; i < load_relaxed(&team->size); i++)
        LIBGOMP(GOMP_task)(answer_summons, &team, NULL, sizeof(void *), sizeof(void *), true, 0, NULL, 0, NULL);
}

static unsigned most_threads(const struct member *opener, const struct settings *settings, unsigned requested)
{
    unsigned active_level = active_level_of(opener);
    if (requested == 1 || (int)active_level >= settings_max_active_levels(settings) ||
        (active_level > 0 && !settings_allow_nesting(settings, active_level)))
        return 1;
    unsigned threads = requested ? requested : (unsigned)settings->threads;
    unsigned limit = nested_thread_limit(opener);
    return threads < limit ? threads : limit;
}

// Every member reads the record, and regions repeat: writing only what differs leaves it in their caches.
#define UPDATE(field, value)                                                                                           \
    do {                                                                                                               \
        __typeof__(field) value_ = (value);                                                                            \
        if (unlikely((field) != value_))                                                                               \
            (field) = value_;                                                                                          \
    } while (0)

static void update_work(struct region_work *work, const struct region_work *wanted)
{
    UPDATE(work->body, wanted->body);
    UPDATE(work->data, wanted->data);
    UPDATE(work->prologue, wanted->prologue);
    if (wanted->prologue && memcmp(work->argument, wanted->argument, sizeof work->argument) != 0)
        memcpy(work->argument, wanted->argument, sizeof work->argument);
}

static struct team *open_team(struct member *opener, const struct region_work *work, unsigned *threads, unsigned flags)
{
    struct settings room;
    const struct settings *settings = settings_of(opener, &room);
    *threads = most_threads(opener, settings, *threads);
    bool is_micro = nested_takes_region(opener, work->body, *threads);
    // libgomp's barrier would keep a thread from the members of nested teams that it hosts.
    bool needs_own_barrier = libgomp.cancellation || member_is_among_strands(opener);
    struct team *team = is_micro ? nested_open_team(opener, settings, threads, flags)
                                 : team_open(*threads, needs_own_barrier ? NULL : summon);

    unsigned level = region_of(opener->team)->level + 1;
    bool size_is_known = is_micro || *threads == 1 || (!settings->dynamic && LIBGOMP(omp_get_level)() == 0);
    struct region *region = region_of(team);
    UPDATE(region->settings, settings_for_region(settings, level, region->settings));
    UPDATE(region->level, level);
    UPDATE(region->active_levels_outside, active_level_of(opener));
    UPDATE(region->size, size_is_known ? *threads : 0);
    UPDATE(region->is_in_league, nested_is_in_league(opener));
    update_work(&region->work, work);
    return team;
}

static struct member *enter(struct team *team, unsigned number)
{
    const struct region *region = region_of(team);
    unsigned size = region->size ? (unsigned)region->size : (unsigned)LIBGOMP(omp_get_num_threads)();
    struct member *member = member_enter(team, number, size, region->settings, region->work.body);
    nested_note_place(member);
    fiber_exceptions(); // finds the thread's, without which a handler places no return hook
    if (region->work.prologue)
        region->work.prologue(member, region->work.argument);
    return member;
}

static void run_member(struct team *team, unsigned number)
{
    struct member *member = enter(team, number);
    const struct region_work *work = &region_of(team)->work;
    task_call(work->data, work->body);
    if (unlikely(member->implicit.group))
        taskgroup_end(member); // that of the region's task reductions
    member_finish(member);
}

static void run_on_thread(void *team)
{
    run_member(team, (unsigned)LIBGOMP(omp_get_thread_num)());
}

void region_run(const struct region_work *work, unsigned threads, unsigned flags)
{
    struct team *team = open_team(this_member(), work, &threads, flags);
    if (team->is_micro) {
        nested_launch(team, run_member);
        run_member(team, 0);
        nested_close_team(team);
        return;
    }
    if (threads > 1 && this_member()->task->settings) {
        struct settings_loan loan = settings_lend(this_member());
        LIBGOMP(GOMP_parallel)(run_on_thread, team, threads, flags);
        settings_take_back(&loan);
    } else {
        LIBGOMP(GOMP_parallel)(run_on_thread, team, threads, flags);
    }
    team_close(team);
}

// The loan lasts until GOMP_parallel_end, which finds it in this thread's list.
struct open_loan {
    struct settings_loan loan;
    struct open_loan *outer;
};
static _Thread_local struct open_loan *open_loans;

void region_start(const struct region_work *work, unsigned threads)
{
    struct team *team = open_team(this_member(), work, &threads, 0);
    if (team->is_micro) {
        nested_launch(team, run_member);
        enter(team, 0);
        return;
    }
    struct open_loan *record = allocate_zeroed(sizeof *record);
    *record = (struct open_loan){settings_lend(this_member()), open_loans};
    open_loans = record;
    LIBGOMP(GOMP_parallel_start)(run_on_thread, team, threads);
    enter(team, 0);
}

static void region_end(struct member *member)
{
    struct team *team = member->team;
    member_finish(member);
    if (team->is_micro) {
        nested_close_team(team);
        return;
    }
    LIBGOMP(GOMP_parallel_end)();
    struct open_loan *record = open_loans;
    open_loans = record->outer;
    settings_take_back(&record->loan);
    free(record);
    team_close(team);
}

struct member *region_enter_initial(void (*body)(void *))
{
    struct team *team = team_open(1, NULL);
    *region_of(team) = (struct region){0};
    struct member *member = member_enter(team, 0, 1, NULL, body);
    team->is_initial = true;
    return member;
}

void region_leave_initial(struct member *member)
{
    struct team *team = member->team;
    team->is_initial = false;
    member_finish(member);
    team_close(team);
}

EXPORTED void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    if (unlikely(!runtime_takes_region()))
        return PASS(GOMP_parallel)(body, data, threads, flags);
    region_run(&(struct region_work){.body = body, .data = data}, threads, flags);
}

EXPORTED void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads)
{
    if (unlikely(!runtime_takes_region()))
        return PASS(GOMP_parallel_start)(body, data, threads);
    region_start(&(struct region_work){.body = body, .data = data}, threads);
}

EXPORTED void GOMP_parallel_end(void)
{
    struct member *member = this_member();
    if (unlikely(!member))
        return PASS(GOMP_parallel_end)();
    region_end(member);
}

struct reducing_region {
    uintptr_t *description;
    unsigned *size;
};

static void begin_reductions(struct member *member, const void *argument)
{
    const struct reducing_region *region = argument;
    if (member->number == 0)
        *region->size = member->team_size;
    reduction_attach(taskgroup_begin(member), region->description);
}

// Returns the size of the team, whose blocks the program then combines.
EXPORTED unsigned GOMP_parallel_reductions(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    if (unlikely(!runtime_takes_region()))
        return PASS(GOMP_parallel_reductions)(body, data, threads, flags);
    struct settings room;
    const struct settings *settings = settings_of(this_member(), &room);
    unsigned size = threads = most_threads(this_member(), settings, threads);
    struct reducing_region region = {*(uintptr_t **)data, &size};
    reduction_allocate(region.description, threads);

    struct region_work work = {.body = body, .data = data, .prologue = begin_reductions};
    memcpy(work.argument, &region, sizeof region);
    region_run(&work, threads, flags);
    return size;
}
