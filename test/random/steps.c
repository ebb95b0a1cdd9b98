// The steps that a task can take. No program can deadlock: locks are taken in one order, and a lock that is held over
// a scheduling point is held by a tied task, from its start, while its descendants take only later ones.
#include "program.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { MOST_TASKS = 600, MOST_DEPTH = 12 };

static void take_steps(struct node *node);

static void work(struct node *node)
{
    compute(below(&node->random, node->program->style.longest_work));
}

static struct node *new_node(struct node *parent, unsigned budget)
{
    struct program *program = parent->program;
    unsigned index = program->node_count++;
    CHECK(index < program->capacity && budget < parent->budget);
    parent->budget -= budget + 1;
    struct node *node = &program->nodes[index];
    *node = (struct node){.program = program,
                          .region = parent->region,
                          .random = next_random(&parent->random),
                          .budget = budget,
                          .phase = parent->phase,
                          .depth = parent->depth + 1,
                          .first_lock = parent->first_lock,
                          .thread = -1};
    return node;
}

static struct accesses draw_accesses(uint64_t *random, bool may_exclude)
{
    struct accesses accesses = {0};
    for (unsigned count = 1 + below(random, 3); count > 0; count--) {
        unsigned *sets[] = {&accesses.reads, &accesses.reads, &accesses.writes, &accesses.exclusive};
        unsigned *set = sets[below(random, 3 + may_exclude)];
        *set |= 1U << below(random, CELLS);
    }
    accesses.exclusive &= ~(accesses.reads | accesses.writes);
    return accesses;
}

static void draw_clauses(struct node *node, bool included)
{
    const struct style *style = &node->program->style;
    uint64_t *random = &node->random;
    node->priority = (int)below(random, style->priorities);
    node->locked = node->first_lock < LOCKS && chance(random, style->locked);
    node->untied = !node->locked && chance(random, style->untied);
    node->undeferred = chance(random, style->undeferred);
    node->final = included || chance(random, style->final);
    node->detached = !node->final && chance(random, style->detached);
    if (chance(random, style->dependent))
        node->accesses = draw_accesses(random, true);
}

static void spawn(struct node *node)
{
    if (node->budget == 0 || node->depth >= MOST_DEPTH)
        return;
    unsigned share = chance(&node->random, 30) ? below(&node->random, node->budget) / 2 : 0;
    struct node *child = new_node(node, share);
    draw_clauses(child, node->final);
    child->elder = node->youngest_child;
    node->youngest_child = child;
    note_creation(child);
    create_task(child);
    CHECK(!(child->undeferred || node->final) || child->progress == ENDED);
}

static void spawn_several(struct node *node)
{
    for (unsigned count = 1 + below(&node->random, chance(&node->random, 5) ? 100 : 6); count > 0; count--)
        spawn(node);
}

static void taskwait(struct node *node)
{
#pragma omp taskwait
    check_children(node);
}

static void taskwait_depend(struct node *node)
{
    struct accesses accesses = draw_accesses(&node->random, false);
    wait_for_accesses(accesses);
    check_predecessors(node->youngest_child, accesses);
}

static void taskgroup(struct node *node)
{
    if (node->budget == 0 || node->depth >= MOST_DEPTH)
        return;
    const struct node *older_child = node->youngest_child;
#pragma omp taskgroup
    {
        spawn(node);
        node->depth++;
        take_steps(node);
        node->depth--;
    }
    check_descendants(node, older_child);
}

static void taskloop(struct node *node)
{
    int count = (int)below(&node->random, 40), priority = (int)below(&node->random, node->program->style.priorities);
    atomic_int sum = 0;
#pragma omp taskloop shared(sum) grainsize(3) priority(priority)
    for (int i = 0; i < count; i++)
        sum += i;
    CHECK_EQ(sum, count * (count - 1) / 2);
}

static void reduction(struct node *node)
{
    int count = (int)below(&node->random, 8), sum = 0;
    unsigned priorities = node->program->style.priorities;
#pragma omp taskgroup task_reduction(+ : sum)
    for (int i = 0; i < count; i++) {
#pragma omp task in_reduction(+ : sum) priority(i % priorities)
        for (int round = 0; round < 1000; round++)
            *(volatile int *)&sum += 1;
    }
    CHECK_EQ(sum, count * 1000);
}

static void taskyield(struct node *node)
{
    (void)node;
#pragma omp taskyield
}

static void nap(struct node *node)
{
    CHECK_EQ(usleep(1 + below(&node->random, 100)), 0);
}

static int draw_lock(struct node *node)
{
    return node->first_lock + (int)below(&node->random, (unsigned)(LOCKS - node->first_lock));
}

static void work_under_lock(struct node *node)
{
    if (node->first_lock < LOCKS)
        with_lock(draw_lock(node), node, chance(&node->random, 80) ? work : work_under_lock);
}

static void use_libc(struct node *node)
{
    size_t size = 32 + below(&node->random, 5000);
    char *text = malloc(size);
    CHECK(text);
    snprintf(text, size, "%zu", size);
    CHECK_EQ(strtoul(text, NULL, 10), size);
    free(text);
}

// None of these steps is a scheduling point, so no other task may use the thread's slot meanwhile.
static void use_scratch(struct node *node)
{
    static void (*const meanwhile[])(struct node *) = {work, work, nap, work_under_lock};
    int (*volatile ask)(void) = omp_get_thread_num; // GCC would reuse an earlier answer
    int thread = ask();
    CHECK(thread >= 0 && thread < node->region->size);
    CHECK(node->thread < 0 || node->thread == thread);
    node->thread = thread;
    node->region->scratch[thread] = node;
    meanwhile[below(&node->random, 4)](node);
    CHECK(node->region->scratch[thread] == node);
}

static void run_member(struct node *node, int phases)
{
    struct region *region = node->region;
    CHECK_EQ(omp_get_num_threads(), region->size);
    for (node->phase = 0;; node->phase++) {
        if (node->budget > 0)
            spawn_several(node);
        take_steps(node);
        region->arrived[node->phase]++;
        if (node->phase == phases - 1)
            return;
#pragma omp barrier
        check_barrier(region, node->phase);
    }
}

static void run_region(struct node *node, int size)
{
    struct region region = {.size = size, .level = node->region ? node->region->level + 1 : 1};
    struct node *members[MOST_THREADS];
    int phases = 1 + (int)below(&node->random, MOST_PHASES);
    bool one_creator = chance(&node->random, 40);
    unsigned budget = (node->budget - (unsigned)size) / (region.level == 1 ? 1 : 2);
    for (int i = 0; i < size; i++) {
        members[i] = new_node(node, one_creator ? (i == size / 2) * budget : budget / (unsigned)size);
        members[i]->region = &region;
        members[i]->thread = i;
    }
#pragma omp parallel num_threads(size)
    run_member(members[omp_get_thread_num()], phases);
    check_barrier(&region, phases - 1);
    for (int i = 0; i < size; i++)
        check_descendants(members[i], NULL);
}

static void nested_region(struct node *node)
{
    unsigned size = 1 + below(&node->random, 4);
    if (node->budget >= 2 * size && node->region->level < MOST_LEVELS)
        run_region(node, (int)size);
}

// The first two are in every program.
static const struct {
    void (*take)(struct node *);
    unsigned weight;
} steps[] = {
    {work, 8},          {spawn_several, 10}, {taskwait, 4}, {taskwait_depend, 2}, {taskgroup, 3}, {taskloop, 1},
    {reduction, 1},     {taskyield, 3},      {nap, 1},      {work_under_lock, 4}, {use_libc, 2},  {use_scratch, 2},
    {nested_region, 1},
};
enum { STEP_KINDS = sizeof steps / sizeof steps[0] };
_Static_assert((int)STEP_KINDS <= (int)MOST_STEP_KINDS, "a style has a weight for each step");

static void take_steps(struct node *node)
{
    const unsigned *weights = node->program->style.weights; // cumulative
    for (unsigned count = 1 + below(&node->random, node->budget ? 10 : 3); count > 0; count--) {
        unsigned draw = below(&node->random, weights[STEP_KINDS - 1]), kind = 0;
        while (draw >= weights[kind])
            kind++;
        steps[kind].take(node);
    }
}

void run_task(struct node *node)
{
    note_start(node);
    CHECK_EQ(omp_in_final(), node->final);
    bool fulfils_late = node->detached && chance(&node->random, 30);
    if (node->detached && !fulfils_late)
        (chance(&node->random, 70) ? fulfil_from_plain_thread : fulfil)(node);
    if (node->locked)
        with_lock(draw_lock(node), node, take_steps);
    else
        take_steps(node);
    if (fulfils_late)
        fulfil_from_plain_thread(node);
    note_end(node);
}

static struct style draw_style(uint64_t *random)
{
    static const unsigned priorities[] = {1, 2, 3, 3, 8, 100, INT_MAX}, work_lengths[] = {10, 3000, 30000};
    struct style style = {0};
    style.untied = sometimes(random, 100);
    style.undeferred = sometimes(random, 25);
    style.final = sometimes(random, 8);
    style.detached = sometimes(random, 20);
    style.dependent = sometimes(random, 100);
    style.locked = sometimes(random, 10);
    style.priorities = priorities[below(random, 7)];
    style.longest_work = work_lengths[below(random, 3)];
    for (unsigned kind = 0, sum = 0; kind < STEP_KINDS; kind++) {
        sum += kind < 2 ? steps[kind].weight : sometimes(random, 2 * steps[kind].weight);
        style.weights[kind] = sum;
    }
    return style;
}

unsigned run_program(uint64_t seed, int most_threads)
{
    struct program program = {.style = draw_style(&seed), .capacity = MOST_TASKS + MOST_THREADS};
    program.nodes = calloc(program.capacity, sizeof *program.nodes);
    CHECK(program.nodes);
    int threads = draw_team_size(&seed, most_threads);
    struct node root = {.program = &program, .budget = (unsigned)threads + below(&seed, MOST_TASKS)};
    root.random = seed;
    run_region(&root, threads);
    free(program.nodes);
    return program.node_count;
}
