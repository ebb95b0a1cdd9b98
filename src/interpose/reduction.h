// Task reductions. The compiler describes each set in an array of words, and indexes one block per member.
#pragma once

#include "sched/join.h"

// Gives each of `members` a zeroed block.
void reduction_allocate(uintptr_t *words, unsigned members);
// Makes a description use the blocks of another member's description of the same construct. reduction_blocks may be
// kept and used after that description has gone.
void *reduction_blocks(const uintptr_t *words);
void reduction_share(uintptr_t *words, void *blocks, unsigned members);
// Lets the tasks of the group find it. Binds nothing.
void reduction_attach(struct taskgroup *group, uintptr_t *words);
// Tells the program that no blocks were allocated, so it has nothing to combine.
void reduction_omit(uintptr_t *words);
// Once for each reduction_allocate, with any description that uses the blocks.
void reduction_free(uintptr_t *words);
