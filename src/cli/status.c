// `ulmt status`: what the threads and tasks of a process wait for.
//
// It reads the process from outside. A plain program may have no handler, socket or thread of ours to answer with, and
// a hung one could not be trusted to; and the kernel then decides who may look. It does not use ptrace, whose stop
// makes calls such as epoll_wait fail. So a process that runs is not seen at one instant.
#include "cli/status_names.h"
#include "cli/status_stack.h"
#include "cli/status_task.h"

#include <string.h>

// Those with the same description.
struct group {
    const char *text, *ids;
    size_t count;
};

struct groups {
    struct group *all;
    size_t count;
};

// The contexts that have been described.
static void *shown_contexts;
// Of the team that is being printed.
static struct pending pending;

static struct group *join_group(struct groups *groups, const char *text)
{
    struct group *group = NULL;
    for (size_t index = 0; index < groups->count && !group; index++)
        if (strcmp(groups->all[index].text, text) == 0)
            group = &groups->all[index];
    if (!group)
        *(group = APPEND(groups->all, groups->count)) = (struct group){text, "", 0};
    group->count++;
    return group;
}

static void print_item(const char *label, const char *text)
{
    printf("  %s: ", label);
    for (; *text; text++)
        *text == '\n' ? printf("\n    ") : putchar(*text);
    putchar('\n');
}

static void print_groups(const struct groups *groups, const char *state)
{
    for (size_t index = 0; index < groups->count; index++)
        print_item(format_text("%zu %s", groups->all[index].count, state), groups->all[index].text);
}

static const char *on_thread(const char *label, struct seen_thread *thread)
{
    if (!thread)
        return label;
    thread->is_shown = true;
    return format_text("%s (tid %d)", label, thread->id);
}

// The tasks on the member's present context, and those of its implicit task if they lie below.
static const char *describe_member(const struct member *address)
{
    const struct member *member = FETCH(address);
    const struct context *context = FETCH(member->context);
    if (!context->base || !member->task)
        return "idle";
    is_first_visit(&shown_contexts, member->context);
    bool is_on_openers_stack = member->outer && FETCH(member->team)->is_micro;
    const char *text =
        describe_tasks((struct subject){member->context, FIELD_OF(address, task), thread_running(address),
                                        .has_stopped_fiber = !is_on_openers_stack},
                       &pending);
    if (!text || FETCH(address)->context != member->context)
        text = "is busy with tasks or waits that are too short to be read";
    if (member->context != member->upper)
        return text;
    is_first_visit(&shown_contexts, member->home);
    const char *below =
        describe_tasks((struct subject){member->home, FIELD_OF(member->home, task), .is_covered = true}, &pending);
    return below ? format_text("%s\n  below it, %s", text, below) : text;
}

static void print_member(const struct seen_team *team, unsigned number)
{
    const struct seen_member *member = &team->members[number];
    const char *label = format_text("thread %u", number);
    if (member->is_in_region) {
        print_item(on_thread(label, thread_running(member->address)), describe_member(member->address));
        return;
    }
    struct seen_thread *thread = team->copy->is_micro ? NULL : thread_of_worker(member->copy->worker);
    if (number == 0)
        print_item(on_thread(label, thread_running(team->copy->opener)), describe_end_of_region(team));
    else if (team->copy->is_micro && !FETCH(member->copy->microthread)->is_answering)
        print_item(label, "has not started, and waits for a thread");
    else
        print_item(on_thread(label, thread && !thread->runs ? thread : NULL), "idle, at the end of the region");
}

static void print_spares(const struct seen_team *team)
{
    void *visited = NULL;
    for (size_t index = 0; index < records.thread_count; index++) {
        // One whose task has opened a nested team lies below that team's member.
        for (const struct member *address = records.threads[index].runs; is_first_visit(&visited, address);) {
            const struct member *member = FETCH(address);
            if (member->team == team->address && member->principal != address)
                print_item(on_thread(format_text("spare for thread %u", member->number), thread_running(address)),
                           describe_member(address));
            address = member->outer;
        }
    }
}

static void add_suspended(struct groups *groups, const struct context *address, bool is_covered)
{
    const struct context *context = FETCH(address);
    if (!context->base || (context->state == CONTEXT_RUNNING && !is_covered) ||
        !is_first_visit(&shown_contexts, address))
        return;
    const char *text =
        describe_tasks((struct subject){address, FIELD_OF(address, task), NULL, is_covered, true}, &pending);
    if (text && FETCH(address)->sequence == context->sequence)
        join_group(groups, text);
}

static void print_suspended(const struct seen_team *team, const struct team *const *teams_of_contexts)
{
    struct groups groups = {0};
    for (unsigned number = 0; number < team->size; number++) {
        const struct member *member = team->members[number].copy;
        if (!team->members[number].is_in_region)
            continue;
        struct groups home = {0};
        add_suspended(&home, member->home, FETCH(member->upper)->base);
        if (home.count)
            print_item(format_text("thread %u, suspended", number), home.all->text);
        add_suspended(&groups, member->upper, false);
    }
    for (size_t index = 0; index < records.context_count; index++)
        if (teams_of_contexts[index] == team->address)
            add_suspended(&groups, records.contexts[index], false);
    print_groups(&groups, "suspended");
}

// Of each context of the pool.
static const struct team *const *teams_of_contexts(void)
{
    const struct team **teams = checked(calloc(records.context_count + 1, sizeof *teams));
    for (size_t index = 0; index < records.context_count; index++) {
        const struct member *member = NULL;
        if (process_read((uintptr_t)FIELD_OF(records.contexts[index], member), &member, sizeof member) && member)
            process_read((uintptr_t)FIELD_OF(member, team), &teams[index], sizeof *teams);
    }
    return teams;
}

static void print_pending(const struct seen_team *team)
{
    struct groups urgent = {0}, blocked = {0};
    pending_add_queues(&pending, team);
    for (size_t index = 0; index < pending.urgent_count; index++)
        join_group(&urgent, title_of(pending.urgent[index]));
    for (size_t index = 0; index < pending.blocked_count; index++)
        join_group(&blocked, format_text("%s: waits for a dependence", title_of(pending.blocked[index])));
    print_groups(&urgent, "queued");
    print_groups(&blocked, pending.is_cut_short ? "or more not started" : "not started");
    if (pending_detached(&pending) && teams_are_asleep())
        printf("  %zu on no stack and in no queue: probably waits for omp_fulfill_event\n", pending_detached(&pending));
}

static void print_team(const struct seen_team *team, const struct team *const *teams_of_contexts)
{
    pending = (struct pending){0};
    void (*body)(void *) = team->copy->is_micro ? team->copy->nest.body : team->copy->region.work.body;
    printf("\nteam %u: %s, %s, %s queued\n", team->number, body ? function_name((uintptr_t)body) : "a target region",
           counted(team->size, "thread", "threads"), counted(queued_tasks(team), "task", "tasks"));
    for (unsigned number = 0; number < team->size; number++)
        print_member(team, number);
    print_spares(team);
    print_suspended(team, teams_of_contexts);
    print_pending(team);
}

static void print_other_threads(void)
{
    struct groups groups = {0};
    for (size_t index = 0; index < records.thread_count; index++) {
        const struct seen_thread *thread = &records.threads[index];
        if (thread->is_shown)
            continue;
        struct group *group =
            join_group(&groups, thread->runs ? describe_member(thread->runs) : describe_thread(thread));
        group->ids = format_text("%s%s%d", group->ids, *group->ids ? ", " : "", thread->id);
    }
    if (groups.count)
        printf("\nin no team\n");
    for (size_t index = 0; index < groups.count; index++)
        print_item(format_text("tid %s", groups.all[index].ids), groups.all[index].text);
}

int command_status(char **words)
{
    end_flags(&words);
    if (!words[0] || words[1])
        fail("expected a process ID, and only one; see `ulmt status --help`");
    process_open(words[0]);
    names_open();
    stacks_open();
    records_read();
    printf("process %d (%s): %s, %s\n", process.id, process.name,
           counted(records.thread_count, "kernel thread", "kernel threads"),
           counted(records.team_count, "team", "teams"));
    const struct team *const *teams = teams_of_contexts();
    for (size_t index = 0; index < records.team_count; index++)
        print_team(&records.teams[index], teams);
    print_other_threads();
    if (!records_are_still_there())
        fail("process %d ended while it was being read, so the lines above may be wrong", process.id);
    if (teams_have_run())
        puts("\nThreads ran meanwhile, so these lines may not fit together; `kill -STOP` holds them still.");
    return STATUS_YES;
}
