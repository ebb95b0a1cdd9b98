// OMPT: the events that the scheduler reports to a tool. Callers test `has_tool` first; a tool also turns `tracing` on,
// which takes every task off the fast paths.
//
// A tool expects each thread to be in some task at all times, and to change tasks only by a reported switch. So this
// folder keeps its own picture of each thread: the task that it runs, and the innermost implicit one. A thread whose
// task ends or is suspended "switches" to the task below, or else to that implicit one. A thread outside any team, be
// it the program's or a spare, gets an initial task at its first event. Most functions therefore need no arguments that
// say where they are. None of them switches contexts.
#pragma once

#include "base/spinlock.h"
#include "tool/ompt.h"

struct tool_region {
    union ompt_data data;
    struct tool_task *opener, *openers_implicit; // null around a thread's initial task
    const void *code;
    unsigned size;
    int flags;
};

// Part of each task's record while there is a tool.
struct tool_task {
    union ompt_data data;
    struct ompt_frame frame;
    struct tool_region *region;
    struct tool_task *below;          // that its thread ran when it began; null if it began a context
    struct tool_task *outer_implicit; // of an implicit task: its thread's before
    const void *body, *code;          // the second is where its present wait was called
    uint64_t wait_id;
    int flags; // 0 until it has been announced
    enum ompt_state state;
    enum ompt_work work;         // that has begun and not ended
    unsigned number, loop_depth; // of an implicit task, and of its doacross loop
    unsigned groups, groups_outside_work;
    uint64_t late_singles; // a bit for each number of open taskgroups: a `single` is to end when it is reached
    struct spinlock lock;  // orders the two ends of a detached task
    bool is_detached, is_discarded, has_ended, is_fulfilled;
};

// Set by tool_start, and constant from then on, even once the tool has finished.
extern HIDDEN bool has_tool;

// The process.

struct tool_hooks {
    void *(*exchange_member)(void *member); // the calling thread's
    void (*close_teams)(void);              // that the calling thread keeps, if it is in no region
};

// Once, before any region. `linked` is the process's own ompt_start_tool, or null.
void tool_start(ompt_start_function *linked, const struct tool_hooks *hooks);
void tool_after_fork(void);
// Whether the calling thread is in the tool's code. To libulmt it is then a thread outside any team.
bool tool_is_running(void);
// The calling thread goes back to libgomp, which may let it exit: too late for the tool, whose thread-local objects
// are gone by then, or the whole process. If it joins another team instead, it begins anew.
void tool_thread_ended(void);

// Regions.

// Before any thread is started for it; the caller then sets its size. `runs_body` unless the program calls the body
// itself on the first thread.
void tool_region_began(struct tool_region *region, unsigned requested, bool runs_body);
void tool_region_ended(struct tool_region *region);
void tool_implicit_began(struct tool_task *task, struct tool_region *region, unsigned number, void (*body)(void *));
// A target region that runs on the host has an initial task of its own.
void tool_target_began(struct tool_task *task, struct tool_region *region, void (*body)(void *));
// From the function that calls the implicit task's body.
void tool_calls_body(void);
void tool_implicit_ended(void);

// Explicit tasks.

void tool_task_created(struct tool_task *task, void (*body)(void *), int flags, bool is_detached,
                       const struct ompt_dependence *dependences, size_t count);
void tool_task_precedes(struct tool_task *task, struct tool_task *successor);
// From the function that calls its body. `is_on_top` of the running task, which goes on when it ends.
void tool_task_started(struct tool_task *task, bool is_on_top);
// Its body has returned; before anyone else can learn of that.
void tool_task_ended(struct tool_task *task);
// Likewise for its event, from any thread.
void tool_task_fulfilled(struct tool_task *task);
// Around a switch of contexts. The first returns what the second takes.
struct tool_task *tool_task_suspended(bool yields);
void tool_task_resumed(struct tool_task *task);

// Constructs.

void tool_taskgroup_began(void);
// These also begin and end the construct, except that a taskgroup has begun earlier.
void tool_wait_began(enum ompt_sync kind);
void tool_wait_ended(enum ompt_sync kind);
// GCC does not mark the end of every construct, so the next one or a barrier ends it too.
void tool_work_began(enum ompt_work kind, uint64_t count, unsigned doacross_depth);
void tool_work_ended(void);
void tool_taskloop(enum ompt_endpoint endpoint, uint64_t count);
unsigned tool_doacross_depth(void);
void tool_doacross(enum ompt_dependence_type type, const uint64_t *indices);
void tool_cancel(int flags);

// Locks, critical and ordered sections, each known by an address.

void tool_lock_made(enum ompt_mutex kind, const void *lock);
void tool_lock_destroyed(enum ompt_mutex kind, const void *lock);
void tool_mutex_wanted(enum ompt_mutex kind, const void *lock);
void tool_mutex_acquired(enum ompt_mutex kind, const void *lock);
// Before the release, which may be preempted: the next owner must not be reported first.
void tool_mutex_released(enum ompt_mutex kind, const void *lock);
// Instead of the last two, when the owner of a nest lock sets it again, or unsets it but keeps it.
void tool_lock_nested(enum ompt_endpoint endpoint, const void *lock);
