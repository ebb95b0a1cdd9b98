// The one symbol through which `ulmt status` finds the library's records in another process. It is no part of the API.
//
// The command reads those records by the library's own headers, so both must agree on where things are. Whatever the
// command reads belongs in STATUS_LAYOUT.
#pragma once

#include "sched/core/wait.h"
#include "sched/nested/microthread.h"
#include "sched/task/depend_table.h"
#include "sched/task/lock_waiter.h"

#define STATUS_ROOT_NAME "ulmt_status_root"

// clang-format off
#define FIELD_AT(record, field) offsetof(struct record, field)
#define STATUS_LAYOUT                                                                                                  \
    sizeof(struct roster), FIELD_AT(roster, workers), FIELD_AT(roster, teams), FIELD_AT(roster, contexts),             \
        FIELD_AT(roster, standing),                                                                                    \
    sizeof(struct worker), FIELD_AT(worker, counted), FIELD_AT(worker, thread_id), FIELD_AT(worker, running_member),   \
        FIELD_AT(worker, holds), FIELD_AT(worker, initial), FIELD_AT(worker, is_in_teams),                             \
    sizeof(struct team), FIELD_AT(team, counted), FIELD_AT(team, members), FIELD_AT(team, size),                       \
        FIELD_AT(team, is_micro), FIELD_AT(team, opener), FIELD_AT(team, closing_barrier),                             \
        FIELD_AT(team, workshare.copied_single), FIELD_AT(team, region.work.body), FIELD_AT(team, nest.root),          \
        FIELD_AT(team, nest.opener_task), FIELD_AT(team, nest.unfinished), FIELD_AT(team, nest.size),                  \
        FIELD_AT(team, nest.body),                                                                                     \
    sizeof(struct member), FIELD_AT(member, task), FIELD_AT(member, context), FIELD_AT(member, team),                  \
        FIELD_AT(member, worker), FIELD_AT(member, number), FIELD_AT(member, principal), FIELD_AT(member, home),       \
        FIELD_AT(member, upper), FIELD_AT(member, outer), FIELD_AT(member, gate), FIELD_AT(member, gate_generation),   \
        FIELD_AT(member, microthread), FIELD_AT(member, is_idle), FIELD_AT(member, queue.head),                        \
        FIELD_AT(member, queue.tail), FIELD_AT(member, queue.mail_count), FIELD_AT(member, queue.levels.count),        \
        FIELD_AT(member, queue.top), FIELD_AT(member, queue.by_age), FIELD_AT(member, owed_children),                  \
        FIELD_AT(member, workshare.awaited_word), FIELD_AT(member, implicit),                                          \
    sizeof(struct microthread), FIELD_AT(microthread, is_answering),                                                   \
    sizeof(struct context), FIELD_AT(context, counted), FIELD_AT(context, fiber.stack_pointer),                        \
        FIELD_AT(context, base), FIELD_AT(context, task), FIELD_AT(context, holds), FIELD_AT(context, scope),          \
        FIELD_AT(context, note), FIELD_AT(context, need), FIELD_AT(context, state), FIELD_AT(context, member),         \
        FIELD_AT(context, sequence),                                                                                   \
    sizeof(struct task), FIELD_AT(task, body), FIELD_AT(task, group), FIELD_AT(task, priority), FIELD_AT(task, flags), \
        FIELD_AT(task, credit), FIELD_AT(task, donates), FIELD_AT(task, balance), FIELD_AT(task, below),               \
        FIELD_AT(task, bound_by), FIELD_AT(task, by_age), FIELD_AT(task, table),                                       \
    FIELD_AT(dependences, slots), FIELD_AT(dependences, capacity), FIELD_AT(dependences, all_memory),                  \
        sizeof(struct dependence_slot), FIELD_AT(dependence_slot, entry), FIELD_AT(dependence_entry, first_waiting),   \
        FIELD_AT(access, next), FIELD_AT(access, task),                                                                \
    FIELD_AT(waiter, lock), FIELD_AT(waiter, is_woken),                                                                \
    sizeof(struct taskgroup), FIELD_AT(taskgroup, open),                                                               \
    sizeof(struct wait), FIELD_AT(wait, cause), FIELD_AT(wait, needed), FIELD_AT(wait, is_over),                       \
    sizeof(struct wait_note), FIELD_AT(wait_note, outer), FIELD_AT(wait_note, task), FIELD_AT(wait_note, wait),        \
        FIELD_AT(wait_note, lock), FIELD_AT(wait_note, frame),                                                         \
    TASK_IMPLICIT, TASK_UNDEFERRED, HOLD_LOCKS, CONTEXT_WAITING, CONTEXT_READY, NEEDS_NOTHING, SCOPE_CREATOR,          \
        SCOPE_URGENT, STOP_TASKWAIT, STOP_TASKGROUP, STOP_DEPEND, STOP_BARRIER, STOP_ORDERED, STOP_LOCK, STOP_YIELD,   \
        STOP_SLEEP, STOP_REGION, STOP_BLOCKED, TASK_BOUND, TASK_HAS_TABLE, REFUSAL_KINDS
// clang-format on

struct status_build {
    char version[32];
    uint32_t layout[152];
};

#define STATUS_BUILD                                                                                                   \
    {                                                                                                                  \
        "libulmt " ULMT_VERSION,                                                                                       \
        {                                                                                                              \
            STATUS_LAYOUT                                                                                              \
        }                                                                                                              \
    }

struct status_root {
    struct status_build build; // first, in every release
    const struct roster *roster;
    const char *task_calls, *task_calls_end; // as in is_return_from_task
};
