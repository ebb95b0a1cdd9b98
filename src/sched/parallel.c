// Parallel regions: on a kept team of kernel threads (kept.h), or on micro-threads (nested.h).
#include "sched/parallel.h"

#include "base/clock.h"
#include "base/gomp.h"
#include "sched/nested/nested.h"
#include "sched/nested/places.h"
#include "sched/task/join.h"
#include "sched/team/dock.h"
#include "sched/team/kept.h"
#include "sched/team/region.h"
#include "sched/team/team_size.h"

#include <string.h>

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

static void describe(struct team *team, struct member *opener, const struct settings *settings, unsigned size,
                     struct league league)
{
    const struct region *outer = &opener->team->region;
    struct region *region = &team->region;
    UPDATE(region->settings, settings_for_region(settings, outer->level + 1, region->settings));
    UPDATE(region->outermost, outer->level ? outer->outermost : team);
    UPDATE(region->allocator, default_allocator());
    UPDATE(region->level, outer->level + 1);
    UPDATE(region->active_levels_outside, active_level_of(opener));
    UPDATE(region->size, size);
    UPDATE(region->league.teams, league.teams);
    UPDATE(region->league.team_number, league.team_number);
    UPDATE(region->league.thread_limit, league.thread_limit);
}

static struct member *enter(struct team *team, unsigned number)
{
    const struct region *region = &team->region;
    struct member *member = member_enter(team, number, region->size, region->settings, region->work.body);
    if (unlikely(places_exist()))
        places_enter_member(member);
    fiber_exceptions(); // finds the thread's, without which a handler places no return hook
    if (unlikely(has_tool))
        tool_implicit_began(&member->implicit_tool, &team->tool, number, region->work.body);
    if (region->work.prologue)
        region->work.prologue(member, region->work.argument);
    return member;
}

static void run_body(struct member *member)
{
    const struct region_work *work = &member->team->region.work;
    if (unlikely(has_tool))
        tool_calls_body();
    task_call(work->data, work->body);
    if (unlikely(member->implicit.group))
        taskgroup_end(member); // that of the region's task reductions
}

static void run_member(struct team *team, unsigned number)
{
    struct member *member = enter(team, number);
    run_body(member);
    member_finish(member);
}

void regions_start(void)
{
    team_size_start();
    kept_start(run_member);
}

// A library that the region has loaded may need an executable stack for its tasks.
static void summon(struct team *team)
{
    sched_facts.refresh_objects();
    dock_summon(team);
}

// Returns as the first member.
static struct member *begin(const struct region_work *work, unsigned requested, unsigned flags, bool runs_body)
{
    struct member *opener = this_member();
    struct settings room;
    const struct settings *settings = settings_of(opener, &room);
    struct league league = league_of(opener);
    unsigned wanted = team_size_wanted(opener, settings, requested);
    bool is_micro = nested_takes_region(opener, work->body, wanted);
    if (unlikely(settings->dynamic))
        wanted = is_micro ? earlier_of(wanted, sched_facts.processors) : team_size_under_load(settings, wanted);
    unsigned reserved = team_size_reserve(opener, wanted), size = reserved;

    struct team *team = is_micro ? nested_open(&size, work->body) : team_open(size, summon);
    if (unlikely(has_tool))
        tool_region_began(&team->tool, requested > wanted ? requested : wanted, runs_body);
    struct kept_team *kept = is_micro ? NULL : kept_take(&size, flags, league_is_present(league));
    if (unlikely(size < reserved))
        team_size_release(opener, reserved - size);
    describe(team, opener, settings, size, league);
    if (unlikely(sched_facts.has_bind_policy))
        places_assign(team, size, flags);
    update_work(&team->region.work, work);
    if (unlikely(has_tool))
        team->tool.size = size;
    if (is_micro)
        nested_launch(team, run_member);
    else
        kept_enter(kept, team);
    return enter(team, 0);
}

void region_end(struct member *member)
{
    struct team *team = member->team;
    const struct member *opener = team->opener;
    unsigned size = member->team_size;
    member_finish(member);
    if (team->is_micro) {
        nested_close(team);
    } else {
        kept_leave(team);
        team_close(team);
    }
    team_size_release(opener, size - 1);
}

static void run_first_member(void *member)
{
    run_body(member);
    region_end(member);
}

void region_run(const struct region_work *work, unsigned threads, unsigned flags)
{
    struct member *member = begin(work, threads, flags, true);
    if (member->team->is_micro)
        run_first_member(member);
    else
        region_call(member, run_first_member);
}

void region_start(const struct region_work *work, unsigned threads)
{
    begin(work, threads, 0, false);
}

struct member *region_enter_initial(void (*body)(void *))
{
    struct team *team = team_open(1, NULL);
    team->region = (struct region){.had_chosen_threads = settings_exchange_choice(false)};
    struct member *member = member_enter(team, 0, 1, NULL, body);
    team->is_initial = true;
    kept_enter_target();
    if (unlikely(has_tool))
        tool_target_began(&member->implicit_tool, &team->tool, body);
    return member;
}

void region_leave_initial(struct member *member)
{
    struct team *team = member->team;
    settings_exchange_choice(team->region.had_chosen_threads);
    kept_leave_target();
    team->is_initial = false;
    member_finish(member);
    team_close(team);
}
