// The threads, teams and contexts of a process, copied from its libulmt.
//
// A field named `address`, and every pointer inside a copy, is that process's. It may be running, so such a pointer is
// only compared or given to FETCH, and every walk has a bound.
#pragma once

#include "cli/status_process.h"
#include "sched/status_root.h"

struct seen_thread {
    int id;
    const struct worker *address; // null if it has never called libulmt
    const struct worker *worker;
    const struct member *runs; // the address of its member, or null
    long sleeps;               // before the teams were read
    bool is_shown;
};

struct seen_member {
    const struct member *address, *copy;
    bool is_in_region; // it has entered, and not left
};

// One whose region is under way.
struct seen_team {
    const struct team *address, *copy;
    struct seen_member *members;
    unsigned size, number;
    const struct task *opener; // its address
};

struct records {
    struct seen_thread *threads;
    struct seen_team *teams;
    const struct context **contexts; // the addresses of those in the pool
    size_t thread_count, team_count, context_count;
};

extern struct records records;

// Fails, saying why, unless the process has an active libulmt whose records are laid out as ours.
void records_read(void);
bool records_are_still_there(void);
// Whether a thread of a team has run since records_read.
bool teams_have_run(void);
// None has, and each is in a system call, and so not half way through handing over a task.
bool teams_are_asleep(void);
// Each gives null if there is none.
struct seen_thread *thread_running(const struct member *address);
struct seen_thread *thread_of_worker(const struct worker *address);
const struct seen_team *team_at(const struct team *address);
const struct seen_team *team_opened_by(const struct task *address);

// Adds to a set that starts as null. False if the address is null or was there already.
bool is_first_visit(void **set, const void *address);
// The address of a record, given that of its field.
#define RECORD_OF(address, record, field) ((const struct record *)((uintptr_t)(address)-offsetof(struct record, field)))
// The address of a field, given that of its record.
#define FIELD_OF(address, field) ((void *)((uintptr_t)(address) + offsetof(__typeof__(*(address)), field)))
