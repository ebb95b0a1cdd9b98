// A random task program that does what ordinary code does, and counts on what libgomp gives it. It is made up as it
// runs: each task draws its steps from a generator that its parent seeded, so a seed fixes all but the timing.
//
// The seed modulo 4 says what the program asks for: 0 nothing (it is plain), 1 untied tasks, 2 priorities, 3 both.
//
// No program can deadlock on libgomp, with any number of threads. Locks are taken in one order and never held over a
// scheduling point, and a task blocks only for a thread of the test's own, or for a task that has started and reaches
// no scheduling point first. The programs and their bounds assume the default of ULMT_TIED.
#pragma once

#include "../generator.h"

#include <pthread.h>
#include <sys/types.h>

enum { MOST_PRIORITIES = 4, MOST_DEPTH = 8, MOST_STEP_KINDS = 16 };

// In the order in which they may be taken. A token is a byte in a pipe, so the runtime cannot see who holds it.
enum lock {
    OUTER_TOKEN,
    SEMAPHORE,
    NAMED_CRITICAL,
    MUTEX,
    OMP_LOCK,
    SECOND_SEMAPHORE,
    NEST_LOCK,
    CRITICAL,
    STREAM_LOCK,
    INNER_TOKEN,
    LOCKS
};

// What one program leans towards.
struct style {
    unsigned weights[MOST_STEP_KINDS]; // cumulative
    unsigned untied, undeferred;       // percentages of the tasks
    unsigned priorities, longest_work;
    unsigned long_naps; // in a thousand
    unsigned locks;     // as bits
    bool is_flat;       // only implicit tasks create tasks
    bool has_floods;
};

struct program {
    struct style style;
    int threads;
    struct node *nodes;
    atomic_uint node_count;
    unsigned capacity;
};

// A task, implicit or explicit.
struct node {
    struct program *program;
    struct node *parent;
    uint64_t random;
    unsigned budget; // nodes that it and its descendants may still create
    int depth;       // 0 if it is implicit
    int priority;
    bool untied, undeferred;
    bool may_be_bound, is_bound; // by a question about its thread, or by a semaphore that it does not give back
    atomic_bool is_at_scheduling_point;
    atomic_int children; // that have not ended
    atomic_int family;   // itself and its descendants, likewise
    unsigned nesting;    // of steps
    unsigned locks;      // that it holds, as bits
    bool has_item;       // of the shared pool
    unsigned lines;      // that it has printed
    int number;          // once it has asked; else -1
    int thread;          // on which it began, in a plain program
    struct node *below_with_number, *below_on_thread;
};

static inline bool is_plain(const struct program *program)
{
    return !program->style.untied && program->style.priorities == 1;
}

static inline bool holds(const struct node *node, enum lock lock)
{
    return node->locks >> lock & 1;
}

// program.c: teams and tasks.
void spawn_several(struct node *node);
void flood(struct node *node);
void taskwait(struct node *node);
void taskgroup(struct node *node);
void taskyield(struct node *node);

// steps.c
void draw_weights(struct style *style, uint64_t *random);
void take_steps(struct node *node);
// A few steps inside another.
void meanwhile(struct node *node);
// Works or sleeps, for which it needs neither a lock nor a thread number.
void pass_time(struct node *node);

// locks.c
unsigned draw_locks(uint64_t *random);
bool allows_binding(const struct node *node);
bool allows_thread_state(const struct program *program);
void locks_begin(const struct program *program, uint64_t *random);
void locks_end(void);
void with_some_lock(struct node *node);

// channels.c: pipes, semaphores and conditions that carry news.
void prepare_channels(void);
void offer(struct node *node);
void accept_offer(struct node *node);
void call_server(struct node *node);
void channels_end(void);

// stream.c
void stream_begin(void);
void with_stream(struct node *node, void (*body)(struct node *));
void print(struct node *node);
void stream_end(const struct program *program);

// threads.c: who has a thread and its number.
void prepare_threads(void);
// Returns the thread's number.
int threads_enter(void);
void threads_note_start(struct node *node);
void threads_check(const struct node *node);
void threads_note_end(struct node *node);
void ask_number(struct node *node);
void ask_thread(struct node *node);

// bounds.c: how much may be queued and under way.
void bounds_begin(void);
void bounds_note_creation(const struct node *node);
void bounds_note_start(const struct node *node);
void bounds_note_end(const struct node *node);
void borrow_item(struct node *node);

// process.c: what the runtime may add to the process.
void prepare_process(void);
void process_note_member(void);
void process_check(const struct program *program);

// The runtime does not see this question, which therefore binds no task.
pid_t kernel_thread(void);
