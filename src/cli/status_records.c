#include "cli/status_records.h"

#include "cli/status_names.h"
#include "cli/status_stack.h"

#include <search.h>
#include <string.h>

enum { MOST_RECORDS = 1 << 20, MOST_MEMBERS = 1 << 16 };

struct records records;
static const struct roster *roster_address;

static int by_address(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

bool is_first_visit(void **set, const void *address)
{
    return address && !tfind(address, set, by_address) && checked(tsearch(address, set, by_address));
}

// The user may have named a wrapper, such as timeout or a script.
static const char *hint_at_children(void)
{
    const char *children = process_children();
    return *children ? format_text("; did you mean its child %s?", children) : NULL;
}

// Of several copies of the library, only the one that the program's calls reach has started.
static const struct roster *find_roster(void)
{
    static const struct status_build ours = STATUS_BUILD;
    uintptr_t *roots;
    size_t count = find_in_libulmt(STATUS_ROOT_NAME, &roots);
    const char *hint = hint_at_children();
    if (!count)
        fail("process %d (%s) has not loaded libulmt%s", process.id, process.name,
             hint ? hint : "; start the program with `ulmt run`");
    bool has_other_build = false;
    for (size_t index = 0; index < count; index++) {
        const struct status_root *root = FETCH((const struct status_root *)roots[index]);
        if (memcmp(&root->build, &ours, sizeof ours) != 0) {
            has_other_build = true;
            continue;
        }
        const struct roster *found = FETCH(root->roster);
        if (found->standing == STANDING_DOWN)
            fail("libulmt has stood down in process %d (%s), and knows nothing of its threads; `ulmt check` on the "
                 "program says why",
                 process.id, process.name);
        if (found->standing == STANDING_ACTIVE) {
            stacks_set_task_calls((uintptr_t)root->task_calls, (uintptr_t)root->task_calls_end);
            roster_address = root->roster;
            return found;
        }
    }
    if (has_other_build)
        fail("process %d (%s) has another build of libulmt; use the ulmt command that came with that one", process.id,
             process.name);
    fail("libulmt has not started in process %d (%s), which has run no OpenMP region or task yet%s", process.id,
         process.name, hint ? hint : "");
}

// The addresses of a list's records, oldest first.
static size_t read_list(const struct roster_link *link, size_t offset, const void ***addresses)
{
    void *visited = NULL;
    size_t count = 0;
    for (*addresses = NULL; count < MOST_RECORDS && is_first_visit(&visited, link); link = FETCH(link)->older)
        *APPEND(*addresses, count) = (const void *)((uintptr_t)link - offset);
    for (size_t low = 0; low < count / 2; low++) {
        const void *newer = (*addresses)[low];
        (*addresses)[low] = (*addresses)[count - 1 - low];
        (*addresses)[count - 1 - low] = newer;
    }
    return count;
}

static void read_threads(const struct roster_link *list)
{
    const void **addresses;
    size_t count = read_list(list, offsetof(struct worker, counted), &addresses);
    const struct worker **workers = checked(calloc(count + 1, sizeof *workers));
    for (size_t index = 0; index < count; index++)
        workers[index] = FETCH((const struct worker *)addresses[index]);
    for (size_t place = 0; place < process.thread_count; place++) {
        struct seen_thread *thread = APPEND(records.threads, records.thread_count);
        thread->id = process.threads[place];
        int own_id = thread_own_id(thread->id);
        for (size_t index = 0; index < count; index++)
            if (workers[index]->thread_id == own_id)
                *thread = (struct seen_thread){
                    thread->id, addresses[index], workers[index], *FETCH(workers[index]->running_member), 0, false};
        thread->sleeps = thread_sleeps(thread->id);
    }
    free(workers);
}

struct seen_thread *thread_running(const struct member *address)
{
    for (size_t index = 0; address && index < records.thread_count; index++)
        if (records.threads[index].runs == address)
            return &records.threads[index];
    return NULL;
}

struct seen_thread *thread_of_worker(const struct worker *address)
{
    for (size_t index = 0; address && index < records.thread_count; index++)
        if (records.threads[index].address == address)
            return &records.threads[index];
    return NULL;
}

// Its home names the innermost member that occupies it; see occupy in sched/team/region.c.
static bool is_in_region(const struct member *address, const struct member *member)
{
    void *visited = NULL;
    const struct member *occupant = FETCH(member->home)->member;
    while (occupant != address && is_first_visit(&visited, occupant))
        occupant = FETCH(occupant)->outer;
    return occupant == address;
}

// A team stays in the list between its regions, and a child of fork has those of its parent's other threads.
static void read_team(const struct team *address)
{
    const struct team *copy = FETCH(address);
    unsigned size = copy->is_micro ? copy->nest.size : copy->size;
    struct seen_team team = {address, copy, .size = size < MOST_MEMBERS ? size : MOST_MEMBERS};
    struct member *const *members = process_fetch((uintptr_t)copy->members, team.size * sizeof *members);
    team.members = checked(calloc(team.size + 1, sizeof *team.members));
    bool is_under_way = copy->is_micro && copy->nest.unfinished;
    for (unsigned number = 0; number < team.size; number++) {
        const struct member *member = FETCH(members[number]);
        const struct seen_thread *thread = thread_of_worker(member->worker);
        bool is_in = members[number] && is_in_region(members[number], member);
        team.members[number] = (struct seen_member){members[number], member, is_in};
        is_under_way |= is_in && (copy->is_micro || (thread && thread->worker->initial != members[number]));
    }
    team.opener = copy->is_micro ? copy->nest.opener_task : FETCH(copy->opener)->task;
    if (is_under_way && team.size)
        *APPEND(records.teams, records.team_count) = team;
    else
        free(team.members);
}

const struct seen_team *team_at(const struct team *address)
{
    for (size_t index = 0; index < records.team_count; index++)
        if (records.teams[index].address == address)
            return &records.teams[index];
    return NULL;
}

const struct seen_team *team_opened_by(const struct task *address)
{
    for (size_t index = 0; address && index < records.team_count; index++)
        if (records.teams[index].opener == address)
            return &records.teams[index];
    return NULL;
}

static void read_teams(const struct roster_link *teams)
{
    const void **addresses;
    size_t count = read_list(teams, offsetof(struct team, counted), &addresses);
    for (size_t index = 0; index < count; index++)
        read_team(addresses[index]);
    for (size_t index = 0; index < records.team_count;) {
        struct seen_team *team = &records.teams[index];
        if (team->copy->is_micro && !team_at(team->copy->nest.root))
            memmove(team, team + 1, (--records.team_count - index) * sizeof *team);
        else
            team->number = (unsigned)++index;
    }
}

void records_read(void)
{
    const struct roster *found = find_roster();
    read_threads(found->workers);
    read_teams(found->teams);
    const void **contexts;
    records.context_count = read_list(found->contexts, offsetof(struct context, counted), &contexts);
    records.contexts = (const struct context **)contexts;
}

static bool serves_teams(const struct seen_thread *thread)
{
    return thread->runs || (thread->worker && thread->worker->is_in_teams);
}

bool teams_have_run(void)
{
    for (const struct seen_thread *thread = records.threads; thread < records.threads + records.thread_count; thread++)
        if (serves_teams(thread) && (thread->sleeps < 0 || thread_sleeps(thread->id) != thread->sleeps))
            return true;
    return false;
}

bool teams_are_asleep(void)
{
    for (const struct seen_thread *thread = records.threads; thread < records.threads + records.thread_count; thread++)
        if (serves_teams(thread) && thread_state(thread->id).kind != THREAD_IS_IN_CALL)
            return false;
    return !teams_have_run();
}

bool records_are_still_there(void)
{
    return FETCH(roster_address)->standing != STANDING_UNDECIDED;
}
