// What `ulmt status` starts from when it reads a process from outside. The library writes this, and never reads it.
#pragma once

#include "base/compiler.h"

// In a record that is never freed.
struct roster_link {
    struct roster_link *older;
};

enum roster_standing { STANDING_UNDECIDED, STANDING_ACTIVE, STANDING_DOWN };

struct roster {
    _Atomic(struct roster_link *) workers, teams;
    _Atomic(struct roster_link *) contexts; // those of the pool; a member has the others
    enum roster_standing standing;
};

extern HIDDEN struct roster roster;

static inline void roster_add(_Atomic(struct roster_link *) *list, struct roster_link *link)
{
    link->older = load_relaxed(list);
    while (!atomic_compare_exchange_weak(list, &link->older, link))
        continue;
}
