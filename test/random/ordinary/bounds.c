// How far the runtime may run ahead: the tasks that are queued, and those that are under way.
//
// Every count is one atomic variable, since a lock of the test's own would change what the runtime does. Each goes up
// late and down early, so that it never overstates.
#include "ordinary.h"

#include <time.h>

// From src/sched/task/throttle.c. A creator counts the team's tasks, and if there are at most 64 for each thread it
// takes room for its share of the rest and 16 more: 80 at most, which all members may do at once. One that has at most
// 64 of its own may fill up to 65 without counting, and the next thief may take those.
enum { TASKS_PER_THREAD = 64, SLACK_PER_THREAD = 80 + 65 };
// The bounds double for every 100 ms in which no task completes. Half of that allows for noting the ends early.
enum { MILLISECONDS_PER_STALL = 50, MOST_DOUBLINGS = 16 };

static atomic_int queued[MOST_PRIORITIES], items;
// Tasks of the same depth lie on different chains.
static atomic_int under_way[MOST_DEPTH + 1];
// Only children of implicit tasks: deeper ones may be running on behalf of any number of untied tasks.
static atomic_int tied_under_way;
static atomic_long last_end, stalls;

#define CHECK_AT_MOST(count, bound) check_at_most(__LINE__, #count, (count), (bound))

static void check_at_most(int line, const char *name, long count, long bound)
{
    if (count <= bound)
        return;
    fprintf(stderr, "%s:%d: check failed: %s is %ld, and the bound is %ld\n", __FILE__, line, name, count, bound);
    abort();
}

static long milliseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static long stalls_since_last_end(void)
{
    long since = last_end;
    return (milliseconds() - since) / MILLISECONDS_PER_STALL;
}

// A slow machine can only raise this.
static long most_doublings(const struct program *program)
{
    long count = stalls_since_last_end();
    count += stalls; // second, so that a stall that ends meanwhile is not missed
    return is_plain(program) ? 0 : count < MOST_DOUBLINGS ? count : MOST_DOUBLINGS;
}

// Of one priority.
static long most_queued(const struct program *program)
{
    return (long)program->threads * (TASKS_PER_THREAD + SLACK_PER_THREAD) << most_doublings(program);
}

// One for each thread, and with priorities one more for each of those. Where there are untied tasks, one more may wait
// at a lock and one at a scheduling point.
static long most_tied_chains(const struct program *program)
{
    const struct style *style = &program->style;
    return (long)program->threads * (1 + (style->priorities > 1 ? style->priorities : 0) + (style->untied ? 2 : 0));
}

// An untied task that is set aside counts towards the creator's bound.
static long most_chains(const struct program *program)
{
    return most_tied_chains(program) + (program->style.untied ? program->style.priorities * most_queued(program) : 0);
}

void bounds_begin(void)
{
    last_end = milliseconds();
    stalls = 0;
}

// Besides those in the queues, each chain may have a task that is just being created or started.
void bounds_note_creation(const struct node *node)
{
    long count = ++queued[node->priority];
    CHECK_AT_MOST(count, most_queued(node->program) + most_tied_chains(node->program));
}

void bounds_note_start(const struct node *node)
{
    queued[node->priority]--;
    long chains = ++under_way[node->depth];
    CHECK_AT_MOST(chains, most_chains(node->program));
    if (!node->untied && node->depth == 1) {
        long tied_chains = ++tied_under_way;
        CHECK_AT_MOST(tied_chains, most_tied_chains(node->program));
    }
}

void bounds_note_end(const struct node *node)
{
    under_way[node->depth]--;
    tied_under_way -= !node->untied && node->depth == 1;
    stalls += stalls_since_last_end();
    last_end = milliseconds();
}

// A pool that is not indexed by thread number, with an item for each task that can be between two scheduling points.
void borrow_item(struct node *node)
{
    const struct program *program = node->program;
    if (node->has_item || node->untied)
        return;
    node->has_item = true;
    long borrowed = ++items;
    CHECK_AT_MOST(borrowed, most_tied_chains(program));
    meanwhile(node);
    items--;
    node->has_item = false;
}
