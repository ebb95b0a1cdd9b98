// What every OpenMP entry point starts from: the running member, or else the function to pass the call to.
//
//     EXPORTED void GOMP_example(int argument)
//     {
//         struct member *member = current_member();
//         if (unlikely(!member))
//             return PASS(GOMP_example)(argument);
//         ...
//     }
#pragma once

#include "base/gomp.h"
#include "sched/core/team.h"

// The function that the program would have reached without libulmt. Ends the program if there is none.
#define PASS(name) ((__typeof__(&(name)))runtime_function(EXPORT_##name))
// The same for a call that makes sense in a process without OpenMP, where it gives `serial` and loads nothing.
#define PASS_OR(serial, name, ...) (runtime_is_present() ? PASS(name)(__VA_ARGS__) : (serial))

any_function runtime_function(enum export_id id);
bool runtime_is_present(void);
struct member *runtime_first_member(void);

// The running member, which outside any region is the thread's initial one. Null if libulmt has stood down.
ALWAYS_INLINE struct member *current_member(void)
{
    struct member *member = this_member();
    return likely(member) ? member : runtime_first_member();
}

// Before a region. Looks at newly loaded objects, and returns false if the region must be left to libgomp.
bool runtime_takes_region(void);

enum lock_owner { LOCKS_UNCLAIMED, LOCKS_OURS, LOCKS_PASSED, LOCKS_OURS_WITH_TOOL };
extern HIDDEN atomic_uint lock_owner;
enum lock_owner runtime_claim_locks(void);

// The answer never changes, since a lock may outlive the decision to stand down.
ALWAYS_INLINE bool runtime_owns_locks(void)
{
    unsigned owner = load_acquire(&lock_owner);
    return likely(owner == LOCKS_OURS) || (owner == LOCKS_UNCLAIMED ? runtime_claim_locks() : owner) != LOCKS_PASSED;
}
