// A task in one of libulmt's waits has a note that says which (sched/core/wait.h). The paths that must stay fast leave
// none, so what any other task does follows from the task above it, its context's state, or its thread's system call.
#include "cli/status_task.h"

#include "cli/status_names.h"
#include "cli/status_stack.h"

#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>

enum { MOST_TASKS = 1 << 16, MOST_TASKS_SHOWN = 8 };

struct doing {
    const char *text;
    struct place place;
};

const char *counted(size_t count, const char *one, const char *several)
{
    return format_text("%zu %s", count, count == 1 ? one : several);
}

static bool is_call(const struct place *place, const char *name)
{
    return place->call && strcmp(place->call, name) == 0;
}

// "thread 2", "threads 0, 2-5".
static const char *list_members(const struct seen_team *team, const struct member *waiter,
                                bool (*is_listed)(const struct seen_member *member, const struct member *waiter))
{
    const char *text = "";
    unsigned count = 0;
    for (unsigned first = 0, end; first < team->size; first = end + 1) {
        for (end = first; end < team->size && is_listed(&team->members[end], waiter);)
            end++;
        if (end > first)
            text = format_text("%s%s%u", text, count ? ", " : "", first);
        if (end > first + 1)
            text = format_text("%s-%u", text, end - 1);
        count += end - first;
    }
    return count ? format_text(" for thread%s %s", count > 1 ? "s" : "", text) : "";
}

static bool has_not_arrived(const struct seen_member *member, const struct member *waiter)
{
    return member->copy->gate != waiter->gate || member->copy->gate_generation != waiter->gate_generation;
}

static bool has_not_finished(const struct seen_member *member, const struct member *unused)
{
    (void)unused;
    return member->is_in_region || (FETCH(member->copy->team)->is_micro && member->copy->number &&
                                    !FETCH(member->copy->microthread)->is_answering);
}

const char *describe_end_of_region(const struct seen_team *team)
{
    return format_text("waits at the end of the region%s", list_members(team, NULL, has_not_finished));
}

static const char *at_taskwait(const struct task *task)
{
    return format_text("waits at a taskwait for %s", counted(children_of(task), "child", "children"));
}

static const char *at_barrier(const struct task *task, const struct member *member)
{
    const struct seen_team *team = team_at(member->team);
    if (!member->gate && children_of(task))
        return format_text("waits at a barrier for %s", counted(children_of(task), "child", "children"));
    if (!member->gate || !team)
        return "waits at a barrier for the descendants of its children";
    if ((uint32_t)(*FETCH(member->gate) >> 32) != member->gate_generation) // as in member_is_behind_gate
        return "can go on, since all have reached its barrier";
    bool is_last = (const void *)member->gate == team->copy->closing_barrier;
    return format_text("waits at %s%s", is_last ? "the end of the region" : "a barrier",
                       list_members(team, member, has_not_arrived));
}

static const char *at_lock(uintptr_t lock, const struct place *place)
{
    if (is_call(place, "GOMP_atomic_start") || is_call(place, "GOMP_reduction_start"))
        return "waits for the lock of atomic constructs and reductions";
    if (owner_of(lock) == OWNER_LIBULMT || is_call(place, "GOMP_critical_start"))
        return "waits for the unnamed critical section";
    const char *name = variable_name(lock);
    if (!name)
        return format_text("waits for the lock at 0x%" PRIxPTR, lock);
    if (starts_with(name, "critical("))
        return format_text("waits for %s", name);
    return format_text(is_call(place, "GOMP_critical_name_start") ? "waits for critical(%s)" : "waits for the lock %s",
                       name);
}

static const char *in_call(const struct place *place)
{
    return format_text("waits in %s", place->call ? place->call : "a blocking call");
}

static const char *in_wait(const struct wait *wait, const struct task *task, const struct member *member,
                           const struct place *place)
{
    switch (wait->cause) {
    case STOP_TASKWAIT:
        return at_taskwait(task);
    case STOP_TASKGROUP:
        return format_text(
            "waits at the end of a taskgroup for %s",
            counted(FETCH(task->group)->open, "child or its descendants", "children or their descendants"));
    case STOP_DEPEND:
        return wait->needed ? "waits for a dependence" : "waits for the event of a detached task";
    case STOP_BARRIER:
        return at_barrier(task, member);
    case STOP_ORDERED:
        return member->workshare.awaited_word == FIELD_OF(member->team, workshare.copied_single)
                   ? "waits for the values of a copyprivate clause"
                   : "waits for an earlier iteration of an ordered loop";
    case STOP_YIELD:
        return format_text("waits to create a task, since it has %s", counted(children_of(task), "child", "children"));
    case STOP_REGION:
        return "waits for a nested team";
    case STOP_LOCK:
        return "waits for a lock";
    default:
        return in_call(place);
    }
}

// Outside any team a wait leaves no note, but the word on which the thread sleeps is part of its record. Else 0.
static uintptr_t awaited_lock(const struct thread_state *state)
{
    if (state->call != SYS_futex || owner_of(state->program_counter) != OWNER_LIBULMT)
        return 0;
    const struct waiter *waiter = FETCH(RECORD_OF(state->first_argument, waiter, is_woken));
    return waiter->wait.cause == STOP_LOCK && owner_of((uintptr_t)waiter->wait.is_over) == OWNER_LIBULMT
               ? (uintptr_t)waiter->lock
               : 0;
}

static struct doing on_thread(const struct seen_thread *thread)
{
    struct thread_state state = thread_state(thread->id);
    if (state.kind == THREAD_RUNS || state.kind == THREAD_IS_UNKNOWN)
        return (struct doing){.text = state.kind == THREAD_RUNS ? "computes" : "is in none of OpenMP's waits"};
    struct place place = place_of_thread(thread->id, &state);
    if (state.kind != THREAD_IS_IN_CALL)
        return (struct doing){state.kind == THREAD_IS_STOPPED ? "is stopped" : "waits for a page of memory", place};
    if (place.has_moved)
        return (struct doing){.text = "is in a wait that is too short to be read"};
    uintptr_t lock = awaited_lock(&state);
    if (lock)
        return (struct doing){at_lock(lock, &place), place};
    if (!place.call && owner_of(state.program_counter) == OWNER_LIBULMT)
        return (struct doing){"waits in libulmt", place};
    const char *text = place.call ? in_call(&place) : format_text("waits in system call %ld", state.call);
    const char *variable = state.call == SYS_futex ? variable_name(state.first_argument) : NULL;
    return (struct doing){variable ? format_text("%s for %s", text, variable) : text, place};
}

static const char *without_thread(const struct context *context)
{
    if (context->scope == SCOPE_CREATOR && context->state == CONTEXT_WAITING)
        return "waits for the task that it has just created, since too many are queued";
    if (context->need != NEEDS_NOTHING)
        return "waits to get back a thread of its team";
    if (context->scope == SCOPE_URGENT && context->state == CONTEXT_READY)
        return "was preempted, and waits for a thread";
    return "can go on, and waits for a thread";
}

// Taskwait runs a task's own children without a note, and so does a creator, which donates its urgency meanwhile.
static const char *below_another(const struct task *task, const struct task *above)
{
    if (above && (above->flags & TASK_UNDEFERRED))
        return "waits for that task, which is undeferred";
    return task->donates == NOT_WAITING ? at_taskwait(task) : "waits for that task, since too many are queued";
}

// The state of a walk down the tasks of a context.
struct descent {
    struct subject subject;
    const struct context *context;
    const struct member *member;
    const struct task *above;
    const struct wait_note *next_note; // its address
    void *visited_notes;
};

// The outermost of the task's notes, since a lock's has that of a suspension inside it. Null if it has none.
static const struct wait_note *take_note(struct descent *descent, const struct task *address)
{
    const struct wait_note *taken = NULL;
    for (const struct wait_note *note; (note = FETCH(descent->next_note))->task == address &&
                                       is_first_visit(&descent->visited_notes, descent->next_note);
         descent->next_note = note->outer)
        taken = note;
    return taken;
}

static struct doing doing_of(struct descent *descent, const struct task *address, const struct task *task)
{
    const struct subject *subject = &descent->subject;
    const struct wait_note *note = take_note(descent, address);
    const struct wait *wait = FETCH(note ? note->wait : NULL);
    struct place place = note ? place_of_frame(note->frame) : (struct place){0};
    const struct seen_team *inner = team_opened_by(address);
    if (inner && descent->context->state == CONTEXT_READY && !note)
        return (struct doing){format_text("has opened team %u; %s", inner->number, without_thread(descent->context)),
                              place_of_stopped_fiber(descent->context->fiber.stack_pointer)};
    if (inner)
        return (struct doing){format_text("has opened team %u", inner->number), place};
    if (note)
        return (struct doing){
            note->lock ? at_lock((uintptr_t)note->lock, &place) : in_wait(wait, task, descent->member, &place), place};
    if (descent->above || subject->is_covered)
        return (struct doing){.text = below_another(task, descent->above)};
    if (subject->thread && descent->context->state == CONTEXT_RUNNING) {
        struct doing doing = on_thread(subject->thread);
        if (descent->context->need != NEEDS_NOTHING)
            doing.text = format_text("%s for thread %u, which another task has", doing.text, descent->member->number);
        return doing;
    }
    if (subject->has_stopped_fiber)
        place = place_of_stopped_fiber(descent->context->fiber.stack_pointer);
    return (struct doing){without_thread(descent->context), place};
}

const char *title_of(const struct task *task)
{
    const char *title =
        task->flags & TASK_IMPLICIT ? "implicit task" : format_text("task %s", function_name((uintptr_t)task->body));
    return task->priority ? format_text("%s, priority %d", title, task->priority) : title;
}

static const char *with_place(struct doing doing)
{
    return doing.place.functions ? format_text("%s\n  in %s", doing.text, doing.place.functions) : doing.text;
}

// A context's own count is that of its last suspension.
static int32_t holds_of(const struct descent *descent)
{
    const struct seen_thread *thread = descent->subject.thread;
    if (thread)
        return *FETCH(thread->worker->holds);
    return descent->subject.is_covered || descent->context->state != CONTEXT_RUNNING ? descent->context->holds : 0;
}

// libulmt goes on counting the mutex that a wait for a condition has released.
static const char *with_locks(struct doing doing, int32_t holds)
{
    const char *call = doing.place.call ? doing.place.call : "";
    bool has_released = strstr(call, "wait") && (starts_with(call, "pthread_cond_") || starts_with(call, "cnd_") ||
                                                 starts_with(call, "std::condition_variable::"));
    return (holds & HOLD_LOCKS) > has_released ? format_text("holds a lock, and %s", doing.text) : doing.text;
}

// Being bound is common, and matters only while a more urgent task is queued.
static const char *with_binding(const char *text, const struct task *task, const struct seen_team *team)
{
    static const char *const reasons[] = {
#define REFUSAL(name, key, reason) reason,
#include "trace/refusals.def"
#undef REFUSAL
    };
    bool is_bound = (task->flags & TASK_BOUND) && task->bound_by < COUNT_OF(reasons);
    for (unsigned number = 0; is_bound && team && number < team->size; number++)
        if (team->members[number].copy->queue.top > task->priority)
            return format_text("%s; cannot be preempted, since %s", text, reasons[task->bound_by]);
    return text;
}

static const char *describe_as_found(struct subject subject, struct pending *pending)
{
    const struct context *context = FETCH(subject.context);
    struct descent descent = {subject, context, FETCH((const struct member *)context->member),
                              .next_note = context->note};
    const struct task *initial = subject.thread ? FIELD_OF(subject.thread->worker->initial, implicit) : NULL;
    const char *text = "";
    void *visited = NULL;
    size_t count = 0;
    for (const struct task *address = *FETCH(subject.top); count < MOST_TASKS && is_first_visit(&visited, address);
         count++) {
        const struct task *task = FETCH(address);
        if (count < MOST_TASKS_SHOWN) {
            struct doing doing = doing_of(&descent, address, task);
            if (count == 0)
                doing.text = with_locks(doing, holds_of(&descent));
            if (count == 0 && subject.thread)
                doing.text = with_binding(doing.text, task, team_at(descent.member->team));
            if (count || address != initial)
                text = format_text("%s%s%s: ", text, count ? "\n  below it, " : "", title_of(task));
            text = format_text("%s%s", text, with_place(doing));
        }
        pending_add_started(pending, task);
        descent.above = task;
        address = task->below;
    }
    if (count > MOST_TASKS_SHOWN)
        return format_text("%s\n  below it, %s", text, counted(count - MOST_TASKS_SHOWN, "more task", "more tasks"));
    return text;
}

static uint64_t mixed(uint64_t sum, const void *pointer)
{
    return (sum ^ (uintptr_t)pointer) * UINT64_C(0x9e3779b97f4a7c15) + 1;
}

// Of which tasks and waits are on the context. Their counts may change.
static uint64_t fingerprint(const struct subject *subject)
{
    const struct context *context = FETCH(subject->context);
    uint64_t sum = mixed(context->state, context->base);
    const struct task *task = *FETCH(subject->top);
    const struct wait_note *note = context->note;
    for (size_t count = 0; task && count < MOST_TASKS_SHOWN; count++) {
        const struct task *copy = FETCH(task);
        sum = mixed(mixed(sum, task), (const void *)copy->body);
        task = copy->below;
    }
    for (size_t count = 0; note && count <= MOST_TASKS_SHOWN; count++) {
        const struct wait_note *copy = FETCH(note);
        sum = mixed(mixed(mixed(mixed(sum, note), copy->task), copy->wait), copy->lock);
        note = copy->outer;
    }
    return sum;
}

// The records of tasks and notes are reused at once, and would then tell of waits that never were.
const char *describe_tasks(struct subject subject, struct pending *pending)
{
    uint64_t before = fingerprint(&subject);
    const char *text = describe_as_found(subject, pending);
    return *text && fingerprint(&subject) == before ? text : NULL;
}

const char *describe_thread(const struct seen_thread *thread)
{
    if (thread->worker && thread->worker->is_in_teams && !thread->worker->initial)
        return "idle";
    struct doing doing = on_thread(thread);
    return doing.place.is_runtimes ? "libulmt's own" : with_place(doing);
}
