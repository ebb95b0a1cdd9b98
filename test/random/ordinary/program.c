// Draws a program, and runs its team and its tasks.
#include "ordinary.h"

#include <errno.h>

enum { MOST_TASKS = 300, FLOOD_PER_THREAD = 400, LARGEST_FLOOD = 2400, MOST_PHASES = 3 };
enum { ASKS_UNTIED = 1, ASKS_PRIORITIES = 2 };

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

// The statement is a scheduling point, at which the task's descendants may use its thread.
#define SCHEDULING(node, ...)                                                                                          \
    do {                                                                                                               \
        (node)->is_at_scheduling_point = true;                                                                         \
        __VA_ARGS__;                                                                                                   \
        (node)->is_at_scheduling_point = false;                                                                        \
    } while (0)

static bool may_schedule(const struct node *node)
{
    return !node->locks && !node->has_item;
}

static bool may_spawn(const struct node *node)
{
    return may_schedule(node) && node->budget > 0;
}

static struct node *new_node(struct program *program, uint64_t *random, unsigned budget)
{
    unsigned index = program->node_count++;
    CHECK(index < program->capacity);
    struct node *node = &program->nodes[index];
    *node = (struct node){.program = program, .random = next_random(random), .budget = budget, .number = -1};
    return node;
}

static void count_in_families(struct node *node, int change)
{
    for (; node; node = node->parent)
        node->family += change;
}

static void run_task(struct node *node)
{
    int error = errno; // on libgomp it is that of the task below
    bounds_note_start(node);
    threads_note_start(node);
    if (node->budget)
        spawn_several(node);
    take_steps(node);
    threads_note_end(node);
    bounds_note_end(node);
    node->parent->children--;
    count_in_families(node, -1);
    errno = error;
}

// A priority clause takes the runtime off its fastest path, even if it says 0.
static void create_task(struct node *node)
{
    // NOLINTBEGIN(bugprone-branch-clone): the directives differ
    if (node->priority && node->untied) {
#pragma omp task if (!node->undeferred) priority(node->priority) untied
        run_task(node);
    } else if (node->priority) {
#pragma omp task if (!node->undeferred) priority(node->priority)
        run_task(node);
    } else if (node->untied) {
#pragma omp task if (!node->undeferred) untied
        run_task(node);
    } else {
#pragma omp task if (!node->undeferred)
        run_task(node);
    }
    // NOLINTEND(bugprone-branch-clone)
}

static void spawn(struct node *node, unsigned share)
{
    const struct style *style = &node->program->style;
    node->budget -= share + 1;
    struct node *child = new_node(node->program, &node->random, share);
    child->parent = node;
    child->depth = node->depth + 1;
    child->priority = (int)below(&node->random, style->priorities);
    child->untied = chance(&node->random, style->untied);
    child->undeferred = chance(&node->random, style->undeferred);
    child->may_be_bound = allows_binding(child);
    // An undeferred child of an implicit task shares its member, and so does whatever that child runs.
    child->is_bound = node->is_bound && (node->depth || child->undeferred);
    node->children++;
    count_in_families(child, 1);
    bounds_note_creation(child);
    SCHEDULING(node, create_task(child));
}

void spawn_several(struct node *node)
{
    bool may_share = !node->program->style.is_flat && node->depth + 1 < MOST_DEPTH;
    for (unsigned count = 1 + below(&node->random, node->depth ? 6 : 30); count > 0 && may_spawn(node); count--)
        spawn(node, may_share && chance(&node->random, 30) ? below(&node->random, node->budget) / 2 : 0);
}

// Enough to reach the creator's bound, in a small team.
void flood(struct node *node)
{
    while (node->program->style.has_floods && may_spawn(node))
        spawn(node, 0);
}

void taskwait(struct node *node)
{
    if (!may_schedule(node))
        return;
    SCHEDULING(node, PRAGMA(omp taskwait));
    CHECK_EQ(node->children, 0);
}

void taskgroup(struct node *node)
{
    if (!may_spawn(node))
        return;
    int alone = node->depth > 0;
    bool has_elders = node->family > alone;
#pragma omp taskgroup
    {
        spawn_several(node);
        meanwhile(node);
        node->is_at_scheduling_point = true;
    }
    node->is_at_scheduling_point = false;
    CHECK(has_elders || node->family == alone);
}

void taskyield(struct node *node)
{
    if (may_schedule(node))
        SCHEDULING(node, PRAGMA(omp taskyield));
}

static void run_member(struct program *program, int phases)
{
    CHECK_EQ(omp_get_num_threads(), program->threads);
    struct node *node = &program->nodes[threads_enter()];
    process_note_member();
    for (int phase = 1;; phase++) {
        threads_note_start(node);
        ask_number(node);
        spawn_several(node);
        take_steps(node);
        if (phase == phases)
            flood(node);
        threads_note_end(node);
        if (phase == phases)
            return;
#pragma omp barrier
        CHECK_EQ(node->family, 0);
    }
}

static struct style draw_style(uint64_t *random)
{
    static const unsigned work_lengths[] = {10, 3000, 30000};
    unsigned asks = *random % 4, priorities = 2 + below(random, MOST_PRIORITIES - 1);
    struct style style = {.priorities = asks & ASKS_PRIORITIES ? priorities : 1};
    if (asks & ASKS_UNTIED)
        style.untied = chance(random, 25) ? 100 : 1 + below(random, 100);
    style.undeferred = sometimes(random, 20);
    style.has_floods = chance(random, 15);
    style.is_flat = chance(random, 30);
    style.longest_work = work_lengths[below(random, style.has_floods ? 2 : 3)];
    style.long_naps = !style.has_floods && chance(random, 20) ? 30 : 0;
    style.locks = draw_locks(random);
    draw_weights(&style, random);
    return style;
}

static unsigned draw_budget(const struct program *program, uint64_t *random)
{
    unsigned most = FLOOD_PER_THREAD * (unsigned)program->threads * program->style.priorities;
    if (program->style.has_floods)
        return most < LARGEST_FLOOD ? most : LARGEST_FLOOD;
    return (unsigned)program->threads + below(random, MOST_TASKS);
}

void prepare_programs(void)
{
    prepare_channels();
    prepare_threads();
    prepare_process();
}

unsigned run_program(uint64_t seed, int most_threads)
{
    struct program program = {.style = draw_style(&seed)};
    program.threads = draw_team_size(&seed, most_threads);
    unsigned budget = draw_budget(&program, &seed), threads = (unsigned)program.threads;
    program.capacity = threads + budget;
    program.nodes = calloc(program.capacity, sizeof *program.nodes);
    CHECK(program.nodes);
    bool has_one_creator = chance(&seed, 50);
    for (unsigned i = 0; i < threads; i++)
        new_node(&program, &seed, has_one_creator ? (i == threads / 2) * budget : budget / threads)->may_be_bound =
            true;
    int phases = 1 + (int)below(&seed, MOST_PHASES);

    locks_begin(&program, &seed);
    stream_begin();
    bounds_begin();
#pragma omp parallel num_threads(program.threads)
    run_member(&program, phases);
    for (unsigned i = 0; i < threads; i++)
        CHECK_EQ(program.nodes[i].family, 0);
    process_check(&program);
    stream_end(&program);
    channels_end();
    locks_end();
    free(program.nodes);
    return program.node_count;
}
