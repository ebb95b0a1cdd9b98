// A detached task whose body has ended is in no list: only the program's event leads to it. But its parent counts it,
// so it is what remains when the children that can be found are taken from that count.
#include "cli/status_pending.h"

enum { MOST_TASKS = 1 << 17, MOST_SLOTS = 1 << 19 };

size_t children_of(const struct task *task)
{
    int32_t children = (int32_t)((uint32_t)task->balance - task->credit);
    return children > 0 ? (size_t)children : 0;
}

size_t queued_tasks(const struct seen_team *team)
{
    size_t count = 0;
    for (unsigned number = 0; number < team->size; number++) {
        const struct queue *queue = &team->members[number].copy->queue;
        count += (queue->tail > queue->head ? queue->tail - queue->head : 0) + queue->levels.count + queue->mail_count;
    }
    return count;
}

static void add_blocked(struct pending *pending, const struct dependence_entry *entry)
{
    for (const struct access *access = entry->first_waiting;
         !pending->is_cut_short && is_first_visit(&pending->visited, access);) {
        const struct access *copy = FETCH(access);
        const struct task *task = is_first_visit(&pending->visited, copy->task) ? FETCH(copy->task) : NULL;
        if (task && !(task->flags & TASK_UNDEFERRED)) { // for which its creator waits, and does not count it yet
            *APPEND(pending->blocked, pending->blocked_count) = task;
            pending->unfound--;
        }
        pending->is_cut_short = pending->blocked_count == MOST_TASKS;
        access = copy->next;
    }
}

void pending_add_started(struct pending *pending, const struct task *task)
{
    bool is_explicit = !(task->flags & TASK_IMPLICIT);
    pending->unfound += (long)children_of(task) - is_explicit;
    pending->has_live_task |= is_explicit;
    pending->has_descendants |= task->balance > BALANCE_REFERENCE + task->credit * BALANCE_BOTH;
    if (!(task->flags & TASK_HAS_TABLE) || !children_of(task))
        return;
    const struct dependences *table = FETCH(task->table);
    pending->is_cut_short |= table->capacity > MOST_SLOTS;
    if (pending->is_cut_short)
        return;
    const struct dependence_slot *slots = process_fetch((uintptr_t)table->slots, table->capacity * sizeof *slots);
    for (size_t index = 0; index < table->capacity; index++)
        if (slots[index].entry)
            add_blocked(pending, FETCH(slots[index].entry));
    add_blocked(pending, &table->all_memory);
}

void pending_add_queues(struct pending *pending, const struct seen_team *team)
{
    pending->unfound -= (long)queued_tasks(team);
    pending->has_live_task |= queued_tasks(team) > 0;
    for (unsigned number = 0; number < team->size; number++) {
        const struct member *member = team->members[number].copy;
        pending->unfound -= member->owed_children;
        const struct link *link = member->queue.by_age.first;
        for (size_t left = member->queue.levels.count;
             left && pending->urgent_count < MOST_TASKS && is_first_visit(&pending->visited, link); left--) {
            const struct task *task = FETCH(RECORD_OF(link, task, by_age));
            *APPEND(pending->urgent, pending->urgent_count) = task;
            link = task->by_age.next;
        }
    }
}

size_t pending_detached(const struct pending *pending)
{
    if (pending->is_cut_short)
        return 0;
    // The children of a task that has ended are in no count that can be reached.
    return pending->unfound > 0 ? (size_t)pending->unfound : pending->has_descendants && !pending->has_live_task;
}
