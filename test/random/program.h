// A random, conforming task program. It is made up as it runs: each task draws its steps from a generator that its
// parent seeded, so a seed names one program whatever the schedule. Only the timing differs between runs.
#pragma once

#include "generator.h"

enum { MOST_PHASES = 4, MOST_LEVELS = 3, MOST_STEP_KINDS = 16, CELLS = 6, LOCKS = 7 };

// Sets of cells, as bits.
struct accesses {
    unsigned reads, writes, exclusive;
};

// What one program leans towards.
struct style {
    unsigned weights[MOST_STEP_KINDS];
    unsigned untied, undeferred, final, detached, dependent, locked; // percentages of the tasks
    unsigned priorities, longest_work;
};

struct program {
    struct style style;
    struct node *nodes;
    atomic_uint node_count;
    unsigned capacity;
};

struct region {
    int size, level;
    atomic_int arrived[MOST_PHASES]; // a phase ends at a barrier
    atomic_int pending[MOST_PHASES]; // bodies and events of its tasks
    struct node *volatile scratch[MOST_THREADS];
};

enum progress { CREATED, RUNNING, ENDED };

// A task, implicit or explicit.
struct node {
    struct program *program;
    struct region *region;
    struct node *elder, *youngest_child;
    uint64_t random;
    unsigned budget; // nodes that it and its descendants may still create
    int phase, priority, depth;
    int first_lock; // it may take this lock and later ones; an ancestor may hold earlier ones
    int thread;     // once it has asked; else -1
    struct accesses accesses;
    bool untied, undeferred, final, detached, locked;
    _Atomic enum progress progress;
    atomic_int pending; // its body, and its event
    omp_event_handle_t event;
    struct node *next_to_fulfil;
};

// steps.c
void run_task(struct node *node);

// constructs.c: directives whose clauses are chosen at run time.
void create_task(struct node *node);
void wait_for_accesses(struct accesses accesses);
void with_lock(int lock, struct node *node, void (*body)(struct node *));
void fulfil(struct node *node);
void fulfil_from_plain_thread(struct node *node);

// oracle.c: the order that OpenMP requires.
void note_creation(struct node *node);
void note_start(struct node *node);
void note_end(struct node *node);
void note_fulfilment(struct node *node);
void check_children(const struct node *parent);
void check_descendants(const struct node *parent, const struct node *older_child);
void check_predecessors(const struct node *youngest, struct accesses accesses);
void check_barrier(const struct region *region, int phase);
