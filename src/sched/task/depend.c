#include "sched/task/depend.h"

#include "base/memory.h"
#include "sched/core/announce.h"
#include "sched/task/depend_table.h"
#include "sched/task/spawn.h"

#include <stdlib.h>
#include <string.h>

// Keeps `unmet` from reaching zero while the creator is still queueing accesses.
#define SUBMITTING (1U << 31)

struct accesses {
    struct access *items; // `inside`, unless omp_all_memory needed more
    size_t count;
    struct access inside[];
};

static struct accesses *accesses_of(struct task *task)
{
    return (struct accesses *)((char *)task + task_header_size());
}

size_t accesses_size(size_t count)
{
    return count ? sizeof(struct accesses) + count * sizeof(struct access) : 0;
}

void accesses_prepare(struct task *task)
{
    struct accesses *accesses = accesses_of(task);
    accesses->items = accesses->inside;
    accesses->count = 0;
}

void task_add_dependence(struct task *task, void *address, enum dependence_kind kind)
{
    struct accesses *accesses = accesses_of(task);
    accesses->items[accesses->count++] = (struct access){.address = address, .task = task, .kind = kind};
    task_add_flags(task, TASK_DEPENDS);
}

void dependences_tell_tool(struct task *task, int flags)
{
    static const enum ompt_dependence_type types[] = {[DEPEND_IN] = ON_IN,
                                                      [DEPEND_INOUTSET] = ON_INOUTSET,
                                                      [DEPEND_OUT] = ON_INOUT,
                                                      [DEPEND_ALL_MEMORY] = ON_ALL_MEMORY};
    const struct accesses *accesses = accesses_of(task);
    size_t count = task_flags(task) & TASK_DEPENDS ? accesses->count : 0;
    struct ompt_dependence *list = count ? allocate_zeroed(count * sizeof *list) : NULL;
    for (size_t index = 0; index < count; index++)
        list[index] =
            (struct ompt_dependence){{.pointer = accesses->items[index].address}, types[accesses->items[index].kind]};
    tool_task_created(tool_of(task), task->body, flags, task_flags(task) & TASK_DETACHED, list, count);
    free(list);
}

static void move_outside(struct accesses *accesses, size_t room)
{
    accesses->items = allocate_aligned(room * sizeof(struct access), CACHE_LINE);
    memcpy(accesses->items, accesses->inside, accesses->count * sizeof(struct access));
}

static void append(struct task *task, struct dependence_entry *entry, enum dependence_kind kind)
{
    struct accesses *accesses = accesses_of(task);
    accesses->items[accesses->count++] = (struct access){.entry = entry, .task = task, .kind = kind};
}

// It writes every address in use, and the entry that stands for all that are not.
static void resolve_all_memory(struct member *member, struct dependences *table, struct task *task)
{
    struct accesses *accesses = accesses_of(task);
    dependences_sweep(member->worker, table, 0);
    accesses->count = 0;
    move_outside(accesses, table->count + 1);
    append(task, &table->all_memory, DEPEND_OUT);
    for (size_t index = 0; index < table->capacity; index++)
        if (table->slots[index].entry)
            append(task, table->slots[index].entry, DEPEND_OUT);
    table->has_seen_all_memory = true;
}

// Turns addresses into entries. An address that is named twice gets one access, of a kind that covers both.
static void resolve(struct member *member, struct dependences *table, struct task *task)
{
    struct accesses *accesses = accesses_of(task);
    size_t count = accesses->count;
    for (size_t index = 0; index < count; index++) {
        if (accesses->items[index].kind == DEPEND_ALL_MEMORY) {
            resolve_all_memory(member, table, task);
            return;
        }
    }
    dependences_reserve(member->worker, table, count);
    uint64_t stamp = table->stamps;
    accesses->count = 0;
    for (size_t index = 0; index < count; index++) {
        struct access access = accesses->items[index];
        struct dependence_slot *slot = dependences_find(member->worker, table, access.address);
        if (slot->stamp > stamp) {
            struct access *earlier = &accesses->items[slot->stamp - stamp - 1];
            earlier->kind = earlier->kind == access.kind ? access.kind : DEPEND_OUT;
            continue;
        }
        prefetch_for_write(slot->entry);
        append(task, slot->entry, access.kind);
        slot->stamp = ++table->stamps;
    }
    if (table->has_seen_all_memory) {
        move_outside(accesses, accesses->count + 1);
        append(task, &table->all_memory, DEPEND_IN);
    }
}

// Under the entry's lock.
static bool try_grant(struct worker *worker, struct dependence_entry *entry, const struct access *access)
{
    bool shares = entry->kind == access->kind && access->kind != DEPEND_OUT;
    if (entry->granted && !shares)
        return false;
    if (unlikely(tracing))
        history_grant(worker, entry, access->task, shares);
    entry->kind = access->kind;
    entry->granted++;
    return true;
}

static bool request(struct worker *worker, struct access *access)
{
    struct dependence_entry *entry = access->entry;
    spinlock_take(&entry->lock);
    bool is_granted = !entry->first_waiting && try_grant(worker, entry, access);
    if (!is_granted) {
        *(entry->first_waiting ? &entry->last_waiting->next : &entry->first_waiting) = access;
        entry->last_waiting = access;
    }
    spinlock_drop(&entry->lock);
    return is_granted;
}

bool dependences_submit(struct member *member, struct task *task)
{
    struct accesses *accesses = accesses_of(task);
    resolve(member, dependences_of(task->parent), task);
    store_relaxed(&task->unmet, SUBMITTING);
    unsigned waiting = 0;
    for (size_t index = 0; index < accesses->count; index++)
        waiting += !request(member->worker, &accesses->items[index]);
    return !waiting || atomic_fetch_sub(&task->unmet, SUBMITTING - waiting) == SUBMITTING - waiting;
}

// Returns the accesses that are granted as a result.
static struct access *give_up(struct worker *worker, const struct access *access)
{
    struct dependence_entry *entry = access->entry;
    spinlock_take(&entry->lock);
    if (unlikely(tracing))
        history_add(entry, access->task);
    entry->granted--;
    struct access *granted = entry->first_waiting;
    struct access **end = &granted;
    while (*end && try_grant(worker, entry, *end))
        end = &(*end)->next;
    entry->first_waiting = *end;
    *end = NULL;
    spinlock_drop(&entry->lock);
    return granted;
}

static void prefetch_entries(struct task *task)
{
    const struct accesses *accesses = accesses_of(task);
    for (size_t index = 0; index < accesses->count; index++)
        prefetch_for_write(accesses->items[index].entry);
}

// The entries cannot go while the task holds them, and an address that is stale does no harm to a prefetch.
void dependences_prefetch(struct task *task)
{
    const struct accesses *accesses = accesses_of(task);
    for (size_t index = 0; index < accesses->count; index++) {
        const struct dependence_entry *entry = accesses->items[index].entry;
        const struct access *first = __atomic_load_n(&entry->first_waiting, __ATOMIC_RELAXED);
        if (first) {
            prefetch_for_write(first);
            prefetch_for_write(__atomic_load_n(&entry->last_waiting, __ATOMIC_RELAXED));
        }
    }
}

// The access that waits after this one, or first if this is null, provided that it will be granted along with it.
static const struct access *next_in_line(struct dependence_entry *entry, const struct access *access)
{
    spinlock_take(&entry->lock);
    const struct access *next = access ? access->next : entry->first_waiting;
    spinlock_drop(&entry->lock);
    return access && next && (next->kind != access->kind || next->kind == DEPEND_OUT) ? NULL : next;
}

// Those that wait cannot start, or leave their queues, before the task has given up its accesses.
void dependences_show_successors(struct task *task)
{
    const struct accesses *accesses = accesses_of(task);
    for (size_t index = 0; index < accesses->count; index++)
        for (const struct access *next = NULL; (next = next_in_line(accesses->items[index].entry, next));)
            tool_task_precedes(tool_of(task), tool_of(next->task));
}

static void meet(struct team *team, struct member *member, struct task *task)
{
    // Read first: an undeferred task runs as soon as its creator sees the count.
    struct context *creator = task_flags(task) & TASK_UNDEFERRED ? task->parent->context : NULL;
    if (atomic_fetch_sub(&task->unmet, 1) != 1)
        return;
    if (creator) {
        context_wake(creator);
        return;
    }
    if (unlikely(tracing))
        trace_task_ready(member ? member->worker->recorder : NULL, trace_of(task));
    prefetch_entries(task);
    announce_task(team, member, task);
}

void dependences_release(struct team *team, struct member *member, struct task *task)
{
    struct worker *worker = member ? member->worker : this_worker();
    struct accesses *accesses = accesses_of(task);
    prefetch_entries(task);
    for (size_t index = 0; index < accesses->count; index++) {
        for (struct access *granted = give_up(worker, &accesses->items[index]); granted;) {
            struct task *successor = granted->task;
            granted = granted->next;
            meet(team, member, successor);
        }
    }
    if (accesses->items != accesses->inside)
        free(accesses->items);
}
