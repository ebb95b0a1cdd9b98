#include "sched/queue/queue.h"

#include "base/memory.h"
#include "base/options.h"
#include "sched/queue/shuffle.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 256 };

static struct task *task_of(struct link *link)
{
    return CONTAINER_OF(link, struct task, link);
}

void queue_grow(struct queue *queue)
{
    int64_t capacity = queue->capacity ? 2 * queue->capacity : FIRST_CAPACITY;
    struct task **slots = allocate_aligned((size_t)capacity * sizeof(struct task *), CACHE_LINE);
    struct task **old_slots = queue->slots;
    spinlock_take(&queue->lock);
    for (int64_t index = load_relaxed(&queue->head); index < load_relaxed(&queue->tail); index++)
        slots[index & (capacity - 1)] = *queue_slot(queue, index);
    queue->slots = slots;
    queue->capacity = capacity;
    spinlock_drop(&queue->lock);
    free(old_slots);
}

// The tail stays lowered meanwhile, so the newest task is never hidden from one taker and then left for another.
struct task *queue_pop_contended(struct queue *queue)
{
    int64_t newest = load_relaxed(&queue->tail);
    spinlock_take(&queue->lock);
    struct task *task = newest >= load_relaxed(&queue->head) ? *queue_slot(queue, newest) : NULL;
    if (!task)
        store_relaxed(&queue->tail, newest + 1);
    spinlock_drop(&queue->lock);
    return task;
}

void queue_push_batch(struct queue *queue, struct task *const *tasks, size_t count)
{
    if (!count)
        return;
    int64_t tail = load_relaxed(&queue->tail);
    if (tail + (int64_t)count - load_acquire(&queue->head) > queue->capacity)
        queue_grow(queue);
    for (size_t index = 0; index < count; index++)
        *queue_slot(queue, tail++) = tasks[index];
    atomic_store(&queue->tail, tail);
}

void queue_push_locked(struct queue *queue, struct task *task)
{
    spinlock_take(&queue->lock);
    // Both counts are sequentially consistent: the pusher goes on to read the team's ceiling and its sleepers.
    if (!task->urgency) {
        list_append(&queue->mail, &task->link);
        atomic_fetch_add(&queue->mail_count, 1);
    } else {
        levels_add(&queue->levels, task->urgency, &task->link);
        list_append(&queue->by_age, &task->by_age);
        if (task->urgency > load_relaxed(&queue->top))
            atomic_store(&queue->top, task->urgency);
    }
    if (unlikely(options.shuffle))
        shuffle_listed(queue, task);
    spinlock_drop(&queue->lock);
}

static bool accepts(const struct choice *choice, const struct task *task)
{
    return !choice->filter || choice->filter->accepts(choice->filter, task);
}

static struct task *find_in_list(const struct list *list, const struct choice *choice, bool newest_first)
{
    struct link *link = newest_first ? list->last : list->first;
    for (size_t looks = 0; link && looks <= choice->most_looks; looks++) {
        if (accepts(choice, task_of(link)))
            return task_of(link);
        link = newest_first ? link->previous : link->next;
    }
    return NULL;
}

// A waiter's few children are the newest tasks, whatever their priorities. Null if they are not, or are many.
static struct task *find_among_newest(struct queue *queue, const struct choice *choice)
{
    enum { FEW = 8 };
    struct task *best = NULL;
    unsigned count = 0;
    for (struct link *link = queue->by_age.last; link; link = link->previous) {
        struct task *task = CONTAINER_OF(link, struct task, by_age);
        if (!accepts(choice, task))
            break;
        if (++count > FEW)
            return NULL;
        if (!best || task->urgency > best->urgency)
            best = task;
    }
    return best && best->urgency >= choice->least_priority ? best : NULL;
}

static struct task *find_prioritised(struct queue *queue, const struct choice *choice)
{
    bool newest_first = choice->newest_first || queue->levels.count > LONG_QUEUE;
    struct list *list = queue->levels.top_list;
    int priority = queue->levels.top;
    for (size_t looks = 0; priority && priority >= choice->least_priority && looks <= choice->most_looks; looks++) {
        struct task *task = find_in_list(list, choice, newest_first);
        if (task || priority == choice->least_priority)
            return task;
        priority = levels_highest(&queue->levels, priority - 1, &list);
    }
    return NULL;
}

static struct task *take_prioritised(struct queue *queue, const struct choice *choice)
{
    struct task *task = choice->newest_first && choice->filter ? find_among_newest(queue, choice) : NULL;
    if (!task && !(task = find_prioritised(queue, choice)))
        return NULL;
    levels_remove(&queue->levels, task->urgency, &task->link);
    list_remove(&queue->by_age, &task->by_age);
    store_relaxed(&queue->top, queue->levels.top);
    return task;
}

static struct task *take_mail(struct queue *queue, const struct choice *choice)
{
    struct task *task = find_in_list(&queue->mail, choice, false);
    if (task) {
        list_remove(&queue->mail, &task->link);
        atomic_fetch_sub(&queue->mail_count, 1);
    }
    return task;
}

// Searches from `first` in steps of 1 or -1, and closes the hole by moving up the tasks that it passed.
static struct task *take_from_ring(struct queue *queue, const struct choice *choice, int64_t first, int64_t step,
                                   int64_t count)
{
    for (int64_t passed = 0; passed < count && (size_t)passed <= choice->most_looks; passed++) {
        int64_t index = first + passed * step;
        struct task *task = *queue_slot(queue, index);
        if (!accepts(choice, task))
            continue;
        for (; index != first; index -= step)
            *queue_slot(queue, index) = *queue_slot(queue, index - step);
        return task;
    }
    return NULL;
}

static struct task *take_plain(struct queue *queue, const struct choice *choice)
{
    int64_t head = load_relaxed(&queue->head);
    int64_t tail = atomic_load(&queue->tail); // after the lock: see queue_pop_plain
    bool newest = choice->newest_first;
    struct task *task = take_from_ring(queue, choice, newest ? tail - 1 : head, newest ? -1 : 1, tail - head);
    if (task && newest)
        store_relaxed(&queue->tail, tail - 1);
    else if (task)
        store_release(&queue->head, head + 1); // to the owner, which may then reuse the slot
    return task;
}

struct task *queue_take(struct queue *queue, const struct choice *choice)
{
    if (choice->least_priority > 0 ? atomic_load(&queue->top) < choice->least_priority : !queue_has_tasks(queue))
        return NULL;
    spinlock_take(&queue->lock);
    struct task *task = queue->levels.count ? take_prioritised(queue, choice) : NULL;
    if (!task && choice->least_priority <= 0 && queue->mail.first)
        task = take_mail(queue, choice);
    if (!task && choice->least_priority <= 0)
        task = take_plain(queue, choice);
    spinlock_drop(&queue->lock);
    return task;
}

struct task *queue_take_next_plain(struct queue *queue)
{
    int64_t count = queue_plain_count(queue);
    if (count <= 0 || count > LONG_QUEUE)
        return queue_pop_plain(queue);
    spinlock_take(&queue->lock);
    int64_t head = load_relaxed(&queue->head);
    struct task *task = head < load_relaxed(&queue->tail) ? *queue_slot(queue, head) : NULL;
    if (task)
        store_relaxed(&queue->head, head + 1);
    spinlock_drop(&queue->lock);
    return task;
}

size_t queue_steal_batch(struct queue *queue, struct task *batch[STEAL_BATCH])
{
    spinlock_take(&queue->lock);
    int64_t head = load_relaxed(&queue->head);
    int64_t half = (atomic_load(&queue->tail) - head + 1) / 2;
    size_t count = 0;
    for (; (int64_t)count < half && count < STEAL_BATCH; count++)
        batch[count] = *queue_slot(queue, head++);
    store_release(&queue->head, head);
    spinlock_drop(&queue->lock);
    return count;
}

size_t queue_count_at(struct queue *queue, int urgency)
{
    if (!urgency) {
        int64_t count = queue_plain_count(queue) + load_relaxed(&queue->mail_count);
        return count > 0 ? (size_t)count : 0;
    }
    if (load_relaxed(&queue->top) < urgency)
        return 0;
    spinlock_take(&queue->lock);
    size_t count = levels_count_at(&queue->levels, urgency);
    spinlock_drop(&queue->lock);
    return count;
}
