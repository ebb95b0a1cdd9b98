#include "sched/queue/queue.h"

#include "seeded.h"

#include <pthread.h>

enum { TASKS = 1000 };

static struct queue queue;
static struct task tasks[TASKS];

static bool is_odd(const struct task_filter *filter, const struct task *task)
{
    (void)filter;
    return (task - tasks) % 2;
}

static const struct task_filter odd = {is_odd};
static const struct choice any = {0}, oldest_odd = {.filter = &odd, .most_looks = TASKS},
                           newest_odd = {.filter = &odd, .most_looks = TASKS, .newest_first = true};

static void push_plain(int count)
{
    for (int i = 0; i < count; i++)
        queue_push_plain(&queue, &tasks[i]);
}

static void push_urgent(int index, int urgency)
{
    tasks[index].urgency = urgency;
    queue_push_locked(&queue, &tasks[index]);
}

Test(queue, the_owner_takes_the_newest_and_a_thief_the_oldest_while_the_ring_grows)
{
    push_plain(TASKS);
    for (int i = 0; i < TASKS / 2; i++) {
        REQUIRE(queue_pop_plain(&queue) == &tasks[TASKS - 1 - i]);
        REQUIRE(queue_take(&queue, &any) == &tasks[i]);
    }
    cr_assert_not(queue_has_tasks(&queue));
    cr_assert_null(queue_pop_plain(&queue));
    cr_assert_null(queue_take(&queue, &any));
}

Test(queue, a_filter_picks_from_the_middle_and_keeps_the_order)
{
    push_plain(7);
    cr_assert_eq(queue_take(&queue, &oldest_odd), &tasks[1]);
    cr_assert_eq(queue_take(&queue, &newest_odd), &tasks[5]);
    cr_assert_null(queue_take(&queue, &(struct choice){.filter = &odd, .most_looks = 1}));
    static const int rest[] = {0, 2, 3, 4, 6};
    for (size_t i = 0; i < COUNT_OF(rest); i++)
        cr_assert_eq(queue_take(&queue, &any), &tasks[rest[i]]);
}

Test(queue, a_batch_is_the_older_half)
{
    struct task *batch[STEAL_BATCH];
    push_plain(5);
    cr_assert_eq(queue_steal_batch(&queue, batch), 3);
    cr_assert(batch[0] == &tasks[0] && batch[2] == &tasks[2]);
    push_plain(TASKS);
    cr_assert_eq(queue_steal_batch(&queue, batch), STEAL_BATCH);
}

Test(queue, urgent_tasks_come_first_unless_the_choice_refuses_them)
{
    push_plain(2);
    push_urgent(10, 9);
    push_urgent(11, 3);
    push_urgent(12, 5);
    cr_assert_null(queue_take(&queue, &(struct choice){.least_priority = 10}));
    cr_assert_eq(queue_take(&queue, &oldest_odd), &tasks[11]);
    cr_assert_eq(queue_take(&queue, &oldest_odd), &tasks[1]);
    cr_assert_eq(queue_take(&queue, &any), &tasks[10]);
    cr_assert_eq(queue.top, 5);
    cr_assert_eq(queue_take(&queue, &any), &tasks[12]);
    cr_assert_null(queue_take(&queue, &(struct choice){.least_priority = 1}));
    cr_assert_eq(queue_take(&queue, &any), &tasks[0]);
}

static atomic_bool queued[TASKS], owner_is_done;
static atomic_int taken_twice;

static void note_taken(const struct task *task)
{
    if (task && !atomic_exchange(&queued[task - tasks], false))
        taken_twice++;
}

static void *steal(void *unused)
{
    for (unsigned round = 0; !owner_is_done; round++) {
        struct task *batch[STEAL_BATCH];
        note_taken(queue_take(&queue, round % 2 ? &any : &oldest_odd));
        for (size_t count = round % 4 ? 0 : queue_steal_batch(&queue, batch); count > 0; count--)
            note_taken(batch[count - 1]);
    }
    return unused;
}

Test(queue, every_task_is_taken_once_among_thieves)
{
    unsigned seed = test_seed();
    pthread_t thieves[2];
    for (size_t i = 0; i < COUNT_OF(thieves); i++)
        cr_assert_eq(pthread_create(&thieves[i], NULL, steal, NULL), 0);
    for (int step = 0; step < 1000000; step++) {
        int index = below(&seed, 2 * TASKS);
        if (index >= TASKS)
            note_taken(index % 8 ? queue_pop_plain(&queue) : queue_take(&queue, &newest_odd));
        else if (!atomic_exchange(&queued[index], true))
            queue_push_plain(&queue, &tasks[index]);
    }
    owner_is_done = true;
    for (size_t i = 0; i < COUNT_OF(thieves); i++)
        pthread_join(thieves[i], NULL);
    while (queue_has_tasks(&queue))
        note_taken(queue_pop_plain(&queue));
    cr_assert_eq(taken_twice, 0);
    for (int i = 0; i < TASKS; i++)
        REQUIRE(!queued[i]);
}
