// The steps that a task can take. Every step leaves errno as it found it.
#include "ordinary.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

enum { DEEPEST_NESTING = 3 };
// In microseconds. What has been set aside behind so long a sleep gets a spare thread.
enum { LONG_NAP = 18000 };

static void work(struct node *node)
{
    compute(below(&node->random, node->program->style.longest_work));
}

// A signal of the runtime's would cut any of these short.
static void nap(struct node *node)
{
    bool is_long = below(&node->random, 1000) < node->program->style.long_naps;
    unsigned length = is_long ? LONG_NAP : 1 + below(&node->random, 100);
    struct timespec time = {.tv_nsec = 1000L * length};
    switch (below(&node->random, 5)) {
    case 0:
        CHECK_EQ(nanosleep(&time, NULL), 0);
        break;
    case 1:
        CHECK_EQ(ppoll(NULL, 0, &time, NULL), 0);
        break;
    case 2:
        CHECK_EQ(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = length}), 0);
        break;
    default:
        CHECK_EQ(usleep(length), 0);
    }
}

void pass_time(struct node *node)
{
    (chance(&node->random, 70) ? work : nap)(node);
}

// Returns what errno must be.
static int fail_a_call(struct node *node)
{
    switch (below(&node->random, 3)) {
    case 0:
        CHECK_EQ(close(-1), -1);
        return EBADF;
    case 1:
        CHECK_EQ(open("", O_RDONLY), -1);
        return ENOENT;
    default:
        CHECK(strtol("99999999999999999999", NULL, 10) > 0);
        return ERANGE;
    }
}

// The compiler takes errno's address once, though the task may move to another thread.
static void use_errno(struct node *node)
{
    volatile int *error = &errno;
    int before = *error, expected = fail_a_call(node);
    meanwhile(node);
    CHECK_EQ(*error, expected);
    *error = 0;
    expected = fail_a_call(node);
    CHECK_EQ(*error, expected);
    *error = before;
}

// The first two are in every program.
static const struct {
    void (*take)(struct node *);
    unsigned weight;
} steps[] = {
    {work, 8},  {spawn_several, 4},  {flood, 1},       {taskwait, 3},    {taskgroup, 2}, {taskyield, 2},
    {nap, 2},   {with_some_lock, 8}, {ask_number, 3},  {ask_thread, 1},  {use_errno, 4}, {print, 2},
    {offer, 2}, {accept_offer, 3},   {call_server, 1}, {borrow_item, 4},
};
enum { STEP_KINDS = sizeof steps / sizeof steps[0] };
_Static_assert((int)STEP_KINDS <= (int)MOST_STEP_KINDS, "a style has a weight for each step");

void draw_weights(struct style *style, uint64_t *random)
{
    for (unsigned kind = 0, sum = 0; kind < STEP_KINDS; kind++) {
        sum += kind < 2 ? steps[kind].weight : sometimes(random, 2 * steps[kind].weight);
        style->weights[kind] = sum;
    }
}

static void take_some(struct node *node, unsigned most)
{
    const unsigned *weights = node->program->style.weights;
    for (unsigned count = 1 + below(&node->random, most); count > 0; count--) {
        unsigned draw = below(&node->random, weights[STEP_KINDS - 1]), kind = 0;
        while (draw >= weights[kind])
            kind++;
        steps[kind].take(node);
        threads_check(node);
    }
}

void take_steps(struct node *node)
{
    take_some(node, node->budget ? 8 : 3);
}

void meanwhile(struct node *node)
{
    if (node->nesting == DEEPEST_NESTING)
        return;
    node->nesting++;
    take_some(node, 2);
    node->nesting--;
}
