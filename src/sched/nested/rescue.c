// On libgomp every member has a thread from the start, and programs count on that: they meet at spin barriers of their
// own, or through pipes. The monitor does not ask why a micro-thread gets no turn. It gives it a thread of its own, at
// full weight, and later regions with that body get kept teams.
//
// The other way round, it has a borrower moved to a thread of its own when the owner's work has waited too long. That
// takes an interrupt, so a borrower that blocks inside libc until that very work is done is the one hang left.
#include "sched/nested/rescue.h"

#include "base/options.h"
#include "base/timing.h"
#include "preempt/activity.h"
#include "sched/nested/history.h"
#include "sched/nested/run_queue.h"

#include <string.h>

// How much of the time since the last look counts. A thread that only lacks a processor is not stuck, and more threads
// would not help it.
static uint64_t time_that_counts(struct member *root_member)
{
    const struct worker *worker = __atomic_load_n(&root_member->worker, __ATOMIC_RELAXED);
    if (!worker) // it has never entered
        return LOOK_PERIOD / 10;
    pid_t thread = preempt_thread_id(worker->target);
    uint64_t time = thread_processor_time(thread), spent = time - root_member->run_queue.processor_time;
    root_member->run_queue.processor_time = time;
    return thread_is_blocked(thread) ? LOOK_PERIOD : earlier_of(spent + LOOK_PERIOD / 10, LOOK_PERIOD);
}

static void rescue_stranded(struct member *root_member)
{
    struct run_queue *queue = &root_member->run_queue;
    uint64_t time = time_that_counts(root_member);
    struct list stranded = {0};
    spinlock_take(&queue->lock);
    for (struct link *link = queue->ready.first, *next; link; link = next) {
        next = link->next;
        struct microthread *micro = CONTAINER_OF(link, struct microthread, link);
        unsigned turns = load_relaxed(&micro->team->nest.turns);
        micro->waited = turns == micro->seen_turns ? micro->waited + time : 0; // else its team's line moves
        micro->seen_turns = turns;
        if (micro->waited > (LOOKS_UNTIL_STRANDED - 1) * LOOK_PERIOD) {
            run_queue_remove(micro);
            list_append(&stranded, link);
        }
    }
    spinlock_drop(&queue->lock);

    for (struct link *link = stranded.first, *next; link; link = next) {
        next = link->next;
        struct microthread *micro = CONTAINER_OF(link, struct microthread, link);
        // It says nothing of a gang that a thread did not answer.
        if (!micro->is_invited || !rank_is_gangs(micro->team->nest.rank))
            history_note(micro->team, NEEDED_THREADS, MOVE_STARVED);
        if (unlikely(tracing))
            trace_count(NULL, COUNTER_RESCUES);
        int error = microthread_give_thread(micro, true);
        if (!error)
            continue;
        SAY_ONCE("cannot start a thread for a member of a nested team (%s); it waits until one can be, or one is free",
                 strerror(error));
        run_queue_add(micro);
    }
}

static bool has_work_for_owner(struct team *team)
{
    bool has_work = load_relaxed(&team->cancelled);
    for (unsigned number = 0, size = load_acquire(&team->size); number < size && !has_work; number++)
        has_work = queue_has_tasks(&team->members[number]->queue);
    return has_work;
}

// The records may be in use for other regions by now. That costs a look, or moves a borrower for nothing.
static void watch_borrower(struct member *root_member, const struct microthread *borrower)
{
    struct run_queue *queue = &root_member->run_queue;
    unsigned borrowing = load_relaxed(&queue->borrowings);
    struct team *team = load_relaxed(&queue->waits_for);
    bool is_wanted = borrowing == queue->seen_borrowing && (!team || has_work_for_owner(team));
    queue->wanted_looks = is_wanted ? queue->wanted_looks + 1 : 0;
    queue->seen_borrowing = borrowing;
    bool is_invited = __atomic_load_n(&borrower->is_invited, __ATOMIC_RELAXED);
    if (queue->wanted_looks < (is_invited ? LOOKS_UNTIL_STALLED : LOOKS_UNTIL_STRANDED))
        return;
    atomic_store(&queue->recalled_borrowing, borrowing);
    preempt_request(root_member->worker->target);

    char name[200];
    if (queue->wanted_looks == LOOKS_BEFORE_REPORTING && !options.quiet)
        SAY_ONCE("%s, in a nested team, has kept a borrowed thread for 2 s and cannot be interrupted; if it is waiting "
                 "for that thread's own work, the program hangs: set ULMT_NESTED=threads",
                 symbol_name((const void *)borrower->team->nest.body, name, sizeof name));
}

bool rescue_look_at(struct team *root, bool is_periodic)
{
    unsigned size = load_acquire(&root->size);
    bool has_work = false;
    for (unsigned number = 0; number < size; number++) {
        struct member *root_member = root->members[number];
        bool has_ready = atomic_load(&root_member->run_queue.count);
        if (has_ready && is_periodic)
            rescue_stranded(root_member);
        has_work |= has_ready;
    }
    // Second, since a micro-thread is a borrower before it leaves its queue.
    for (unsigned number = 0; number < size; number++) {
        struct member *root_member = root->members[number];
        const struct microthread *borrower = load_acquire(&root_member->run_queue.borrower);
        if (borrower && is_periodic)
            watch_borrower(root_member, borrower);
        has_work |= borrower != NULL;
    }
    return has_work;
}
