// Dependences between siblings.
//
// The parent keeps a table with an entry for each address. An entry is a queue: accesses are granted in the order of
// their creation, readers together and writers alone, and a task is ready when all its accesses are granted. So a
// dependence costs the same however many tasks share the address, and there are no edges to allocate.
#pragma once

#include "sched/core/worker.h"

// The room that this many dependences take in a task's record.
size_t accesses_size(size_t count);
void accesses_prepare(struct task *task);

// Reports the task's creation to the tool, with its dependences if it has any. Before they are submitted.
void dependences_tell_tool(struct task *task, int flags);
// Reports the tasks that wait for this one.
void dependences_show_successors(struct task *task);

// By the creator. Returns whether the task is ready; if not, whoever meets its last dependence queues it.
bool dependences_submit(struct member *member, struct task *task);
// As the task starts: fetches what its end will need from other cores.
void dependences_prefetch(struct task *task);
// The task is complete. `member` is null on a thread outside the team.
void dependences_release(struct team *team, struct member *member, struct task *task);
// None of the task's children is left.
void dependences_free(struct worker *worker, struct task *parent);
