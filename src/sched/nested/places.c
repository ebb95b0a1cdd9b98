#include "sched/nested/places.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/system.h"
#include "sched/core/worker.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LISTED_LEVELS = 64 };

// OMP_PROC_BIND as a list, which libgomp has no query for. BIND_FALSE past its end.
static enum bind_policy policy_by_level[LISTED_LEVELS];

static cpu_set_t *places, anywhere;

// libgomp has said what is wrong with a bad list.
static void read_policy_list(const char *text)
{
    static const struct {
        const char *word;
        enum bind_policy policy;
    } words[] = {{"master", BIND_PRIMARY}, {"primary", BIND_PRIMARY}, {"close", BIND_CLOSE}, {"spread", BIND_SPREAD}};
    for (size_t level = 0; text && level < LISTED_LEVELS; level++) {
        text += strspn(text, " \t\n,");
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (!strncasecmp(text, words[i].word, strlen(words[i].word)))
                policy_by_level[level] = words[i].policy;
        text = strchr(text, ',');
    }
}

void places_start(void)
{
    const char *display = getenv("OMP_DISPLAY_AFFINITY");
    if (display && !strncasecmp(display + strspn(display, " \t"), "true", 4))
        store_relaxed(&sched_facts.sees_libgomps_teams, true);
    if (!LIBGOMP(omp_get_num_places))
        return;
    int count = LIBGOMP(omp_get_num_places)();
    sched_facts.has_bind_policy = count > 0 || LIBGOMP(omp_get_proc_bind)() != BIND_FALSE;
    read_policy_list(getenv("OMP_PROC_BIND"));
    if (count <= 0)
        return;
    sched_facts.has_places = true;
    places = allocate_lasting(count * sizeof *places);
    for (int place = 0; place < count; place++) {
        int length = LIBGOMP(omp_get_place_num_procs)(place);
        int *processors = allocate_zeroed((length + 1) * sizeof *processors);
        LIBGOMP(omp_get_place_proc_ids)(place, processors);
        for (int i = 0; i < length; i++)
            CPU_SET(processors[i], &places[place]);
        free(processors);
        CPU_OR(&anywhere, &anywhere, &places[place]);
    }
}

void place_enter(int place)
{
    const cpu_set_t *processors = place == NO_PLACE ? &anywhere : &places[place];
    if (system_call(SYS_sched_setaffinity, 0, sizeof *processors, (long)processors, 0) < 0)
        SAY_ONCE("cannot move a member of a nested team to place %d; it runs where it is", place);
}

// Equal groups on consecutive places from the opener's; those left over go round again, one to a place.
static int close_place(struct placement opener, int number, int size)
{
    int group = size > opener.count ? size / opener.count : 1;
    int distance = number < group * opener.count ? number / group : number - group * opener.count;
    return opener.first + (opener.place - opener.first + distance) % opener.count;
}

// The partition is cut into one part for each member, the longer parts first. The opener's part goes to member 0.
static struct placement spread_placement(struct placement opener, int number, int size)
{
    int length = opener.count / size, longer = opener.count % size, offset = opener.place - opener.first;
    int openers_part = offset < longer * (length + 1) ? offset / (length + 1) : (offset - longer) / length;
    int part = (openers_part + number) % size;
    int first = opener.first + part * length + (part < longer ? part : longer);
    return (struct placement){
        .place = number ? first : opener.place, .first = first, .count = length + (part < longer)};
}

// Of member `number` in a team of `size`. Under BIND_FALSE only the first member has a place.
static struct placement placement_in_team(struct placement opener, enum bind_policy policy, int number, int size)
{
    if (opener.place == NO_PLACE || policy == BIND_PRIMARY)
        return opener;
    if (policy == BIND_FALSE)
        return (struct placement){number ? NO_PLACE : opener.place, opener.first, opener.count};
    if (policy == BIND_SPREAD && size <= opener.count)
        return spread_placement(opener, number, size);
    int place = close_place(opener, number, size);
    if (policy == BIND_SPREAD)
        return (struct placement){.place = place, .first = place, .count = 1};
    return (struct placement){place, opener.first, opener.count};
}

void places_enter_member(struct member *member)
{
    static _Thread_local int own_place = INT_MIN; // of ours, on a thread that libgomp has bound
    const struct team *team = member->team;
    if (team->is_outermost)
        member->placement.place = LIBGOMP(omp_get_place_num)();
    if (team->is_micro || member->number == 0 || (!team->nest.has_own_places && own_place == INT_MIN))
        return;
    int place = team->nest.has_own_places ? member->placement.place : LIBGOMP(omp_get_place_num)();
    if (place != own_place)
        place_enter(own_place = place);
}

static struct placement placement_of(const struct member *member)
{
    if (member->team->nest.has_own_places)
        return member->placement;
    struct placement placement = {LIBGOMP(omp_get_place_num)(), 0, LIBGOMP(omp_get_partition_num_places)()};
    int *places = allocate_zeroed((placement.count + 1) * sizeof *places);
    LIBGOMP(omp_get_partition_place_nums)(places);
    placement.first = places[0];
    free(places);
    return placement;
}

void places_assign(struct team *team, unsigned size, unsigned flags)
{
    const struct member *opener = team->opener;
    unsigned level = opener->team->region.level + 1, clause = flags & GOMP_BIND_MASK;
    bool is_inside_ours = level > 2 && opener->team->nest.has_own_places;
    team->nest.has_own_places =
        level > 1 && (team->is_micro || is_inside_ours || options.nested_bind == NESTED_BIND_UNSET);
    if (!team->nest.has_own_places)
        return;
    enum bind_policy policy = is_inside_ours ? opener->team->nest.bind_policy : (unsigned)LIBGOMP(omp_get_proc_bind)();
    if (policy != BIND_FALSE && clause != BIND_FALSE)
        policy = clause;
    if (options.nested_bind == NESTED_BIND_UNSET)
        policy = BIND_FALSE;
    bool is_listed = policy != BIND_FALSE && level < LISTED_LEVELS && policy_by_level[level] != BIND_FALSE;
    team->nest.bind_policy = is_listed ? policy_by_level[level] : policy;
    struct placement outer = placement_of(opener);
    for (unsigned number = 0; number < size; number++)
        team->members[number]->placement = placement_in_team(outer, policy, (int)number, (int)size);
}
