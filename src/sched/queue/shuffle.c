#include "sched/queue/shuffle.h"

#include "base/options.h"

enum { MOST_PLACES = 256, MOST_STRANGERS = 4 };

static uint64_t stir(uint64_t value)
{
    for (int round = 0; round < 3; round++) {
        value *= UINT64_C(0x9e3779b97f4a7c15);
        value ^= value >> 29;
    }
    return value;
}

// Any text is a seed. The same one gives the same numbers, and so on one thread the same order.
static size_t random_below(struct queue *queue, size_t bound)
{
    uint64_t seed = 0;
    for (const char *next = options.shuffle; *next; next++)
        seed = stir(seed + (unsigned char)*next);
    return (size_t)((stir(seed + ++queue->draws) >> 32) * bound >> 32);
}

void shuffle_plain(struct queue *queue)
{
    spinlock_take(&queue->lock);
    int64_t newest = load_relaxed(&queue->tail) - 1, count = newest + 1 - load_relaxed(&queue->head), places = 0;
    for (int strangers = 0; places < count && places < MOST_PLACES; places++)
        if ((*queue_slot(queue, newest - places))->parent != (*queue_slot(queue, newest))->parent &&
            ++strangers > MOST_STRANGERS)
            break;
    if (places) { // else a thief has been quicker
        struct task **top = queue_slot(queue, newest), *task = *top;
        struct task **other = queue_slot(queue, newest - (int64_t)random_below(queue, (size_t)places));
        *top = *other;
        *other = task;
    }
    spinlock_drop(&queue->lock);
}

// `offset` is that of the list's link in a task.
static void move_back(struct queue *queue, struct list *list, struct task *task, size_t offset, int most_strangers)
{
    struct link *own = (struct link *)((char *)task + offset), *successor = NULL;
    list_remove(list, own);
    size_t places = 1;
    for (struct link *link = list->last; link && places < MOST_PLACES; link = link->previous, places++)
        if (((struct task *)((char *)link - offset))->parent != task->parent && most_strangers-- == 0)
            break;
    for (size_t steps = random_below(queue, places); steps > 0; steps--)
        successor = successor ? successor->previous : list->last;
    list_insert_before(list, successor, own);
}

void shuffle_listed(struct queue *queue, struct task *task)
{
    struct list *list = &queue->mail;
    if (task->urgency) {
        levels_highest(&queue->levels, task->urgency, &list);
        move_back(queue, &queue->by_age, task, offsetof(struct task, by_age), 0); // where a waiter expects no stranger
    }
    move_back(queue, list, task, offsetof(struct task, link), MOST_STRANGERS);
}
