// ULMT_SHUFFLE: a task that has just been queued changes places with a random one of its priority.
//
// Only with its siblings and a few others. A waiter looks for its children among the newest tasks, and would spend
// its time searching if they could sink anywhere.
#pragma once

#include "sched/queue/queue.h"

// By the owner, after queue_push_plain.
void shuffle_plain(struct queue *queue);
// Under the lock, after the task has been added to the mail or the levels.
void shuffle_listed(struct queue *queue, struct task *task);
